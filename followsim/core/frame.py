"""What a camera delivers."""

import math
from dataclasses import dataclass, field

import numpy as np

from followsim.core.geometry import Array, Odometry
from followsim.core.specs import Mount, SensorSpec


@dataclass(frozen=True)
class Camera:
    """The model of the delivered images, and where the camera is believed to sit.

    Pixel centres lie at whole (cx, cy) coordinates, so a box coordinate x is pixel x - 0.5.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    mount: Mount = field(default_factory=Mount)
    min_range: float = 0.5
    max_range: float = 4.5

    @classmethod
    def of(cls, sensor: SensorSpec, mount: Mount) -> "Camera":
        lens = sensor.lens
        intrinsics = (lens.focal_px, lens.focal_px, lens.cx, lens.cy)
        return cls(lens.width, lens.height, *intrinsics, mount, sensor.min_range, sensor.max_range)

    @property
    def optical_to_base(self) -> Array:
        """3x4 matrix from optical axes (right, down, forward) to the base, z = 0 on the floor."""
        pitch = math.radians(self.mount.pitch_deg)
        cos, sin = math.cos(pitch), math.sin(pitch)
        return np.array(
            [[0, -sin, cos, self.mount.forward], [-1, 0, 0, 0], [0, -cos, -sin, self.mount.height]]
        )


@dataclass(frozen=True, eq=False)
class Frame:
    """One capture. Only `rgb` is required."""

    rgb: Array
    """(height, width, 3) RGB uint8; trackers also take (height, width) grey."""
    depth: Array | None = None
    """float32 metres along the optical axis, registered to `rgb`, 0 where invalid."""
    camera: Camera | None = None
    odometry: Odometry | None = None
    """At the time of capture."""
    stamp: float | None = None
    """When the colour was captured, in seconds on the driver's clock. It repeats when the camera
    has no new colour image. Without it, trackers take frames to be 1/30 s apart."""
    depth_stamp: float | None = None
    """When the depth was captured."""
