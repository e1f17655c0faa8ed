"""Tells floor from obstacles, with a camera that does not look quite where it is believed to."""

import numpy as np

from followsim.core.frame import Camera
from followsim.core.geometry import Array
from followsim.core.jit import kernel
from followsim.perception.cloud import sample_cloud

FLOOR_MARGIN, FLOOR_MARGIN_PER_METRE = 0.05, 0.015
"""A point is an obstacle if it is higher than this."""
_MAX_TILT = np.radians(7)
_LEAST_SAMPLES, _LEAST_SPAN = 40, 0.7


class Leveller:
    """Point clouds whose floor lies at height 0. Where no floor is seen, the last tilt stands."""

    def __init__(self) -> None:
        self.tilt = 0.0
        self._found = False

    def cloud(self, depth: Array, camera: Camera) -> Array:
        cloud = sample_cloud(depth, camera, self.tilt)
        slopes, ranges = _floor_slopes(cloud, camera.mount.forward, self.tilt)
        if len(slopes) < _LEAST_SAMPLES:
            return cloud
        slope = float(np.partition(slopes, len(slopes) // 2)[len(slopes) // 2])
        agreeing = ranges[np.abs(slopes - slope) < 0.008]
        # A low table or a box also has a level top, but only the floor is this deep.
        if len(agreeing) < _LEAST_SAMPLES or np.ptp(agreeing) < _LEAST_SPAN:
            return cloud
        first, self._found = not self._found, True
        self.tilt += slope * (1.0 if first else 0.1)
        return sample_cloud(depth, camera, self.tilt) if first else cloud


@kernel
def _floor_slopes(cloud: Array, forward: float, tilt: float) -> tuple[Array, Array]:
    """For samples of level surfaces near the floor: the angle above it, and the range."""
    slopes, ranges = np.empty(cloud.size // 4), np.empty(cloud.size // 4)
    count = 0
    for i in range(3, cloud.shape[0], 2):
        for j in range(0, cloud.shape[1], 4):
            if cloud[i, j, 3] > 0 and cloud[i - 3, j, 3] > 0:
                ahead = cloud[i, j, 0] - forward
                run, rise = cloud[i - 3, j, 0] - cloud[i, j, 0], cloud[i - 3, j, 2] - cloud[i, j, 2]
                if abs(rise) < 0.3 * run < 0.3 and abs(cloud[i, j, 2] / ahead + tilt) < _MAX_TILT:
                    slopes[count], ranges[count] = cloud[i, j, 2] / ahead, ahead
                    count += 1
    return slopes[:count], ranges[:count]
