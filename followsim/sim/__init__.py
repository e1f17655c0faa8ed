"""The simulated hall, its people, the base and the camera."""
