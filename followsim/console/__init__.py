"""The operator's web page: see what the robot sees, choose a person, Start and Stop."""
