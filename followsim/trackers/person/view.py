"""Between the floor of the odometry frame and one image."""

import math
from typing import NamedTuple

import numpy as np

from followsim.core.frame import Camera
from followsim.core.geometry import Array, Box, Point, Pose

STATURE = 1.7
"""Of someone who has not been measured."""
BREADTH = 0.48
"""Of an average body with its arms, over the directions from which it may be seen."""
_HALF_THICKNESS = 0.15
_NEAREST = 0.3


class View(NamedTuple):
    camera: Camera
    """With its mount as measured, not as stated."""
    pose: Pose

    def to_odometry(self, ahead: float, left: float) -> Point:
        """`Pose.from_base` for one point, without NumPy's overhead."""
        x, y, yaw = self.pose
        cos, sin = math.cos(yaw), math.sin(yaw)
        return x + cos * ahead - sin * left, y + sin * ahead + cos * left

    def from_camera(self, place: Point) -> Point:
        """How far ahead and to the left of the camera a place is."""
        east, north = place[0] - self.pose.x, place[1] - self.pose.y
        cos, sin = math.cos(self.pose.yaw), math.sin(self.pose.yaw)
        return cos * east + sin * north - self.camera.mount.forward, cos * north - sin * east

    def row(self, ahead: float, height: float) -> float:
        """The box coordinate y of a point at this height."""
        camera = self.camera
        below = math.atan2(camera.mount.height - height, max(ahead, _NEAREST))
        angle = min(max(below - math.radians(camera.mount.pitch_deg), -1.4), 1.4)
        return camera.cy + 0.5 + camera.fy * math.tan(angle)

    def column(self, ahead: Array, left: Array) -> Array:
        """The box coordinate x of points at the camera's height."""
        depth = np.maximum(ahead, _NEAREST) * math.cos(math.radians(self.camera.mount.pitch_deg))
        return self.camera.cx + 0.5 - self.camera.fx * left / depth

    def box(self, place: Point, stature: float) -> Box:
        """Round someone standing at `place`, unclipped. Behind the camera it lies to their side."""
        ahead, left = self.from_camera(place)
        if ahead < _NEAREST:
            left = math.copysign(max(abs(left), 1.0), left)
        ahead = max(ahead, _NEAREST)
        top, bottom = self.row(ahead, stature), self.row(ahead - _HALF_THICKNESS, 0.0)
        width = BREADTH * self.camera.fx * math.hypot(ahead, left) / ahead**2
        middle = float(self.column(np.array(ahead), np.array(left)))
        return Box(middle - width / 2, top, width, max(bottom - top, 1.0))

    def shown(self, box: Box) -> Box:
        """The part of `box` in the image; where there is none, a sliver on the nearest edge."""
        width, height = self.camera.width, self.camera.height
        x, y, w, h = box.clipped(width, height)
        return Box(min(x, width - 2.0), min(y, height - 2.0), max(w, 2.0), max(h, 2.0))
