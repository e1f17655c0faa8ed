"""Free, blocked and unknown space, computed once a frame."""

import math
from dataclasses import replace

import numpy as np

from followsim.core.frame import Camera, Frame
from followsim.core.geometry import Array, Pose
from followsim.core.jit import kernel
from followsim.core.situation import Scan
from followsim.core.specs import RobotSpec
from followsim.perception.cloud import pixel_to_base, stride_of
from followsim.perception.floor import FLOOR_MARGIN, FLOOR_MARGIN_PER_METRE, Leveller
from followsim.perception.memory import ObstacleMemory
from followsim.perception.veil import Veil

_SECTOR = math.radians(1.5)
_BEARINGS = np.arange(-32, 33) * _SECTOR
_ABOVE_CAMERA = 0.2
"""The robot passes under whatever is this much higher than its camera."""
_SURELY_MEASURED = 0.8
"""Share of the image's width in which depth is counted on; the sides may have colour only."""


class Scanner:
    def __init__(self, robot: RobotSpec) -> None:
        self._clearance = robot.mount.height + _ABOVE_CAMERA
        self._leveller, self._veil = Leveller(), Veil()
        self._memory = ObstacleMemory(self._clearance)
        self._frame: Frame | None = None
        nothing = (np.full(len(_BEARINGS), np.inf), np.zeros(len(_BEARINGS)), np.zeros((0, 2)))
        self._scan = Scan(Pose(), _BEARINGS, *nothing, blind=True)

    def update(self, frame: Frame) -> Scan:
        if frame.depth is None or frame.camera is None:
            return replace(self._scan, blind=True)
        if frame is not self._frame:
            self._frame, self._scan = frame, self._look(frame, frame.depth, frame.camera)
        return self._scan

    def _look(self, frame: Frame, depth: Array, camera: Camera) -> Scan:
        pose = frame.odometry.pose if frame.odometry else Pose()
        time = float((frame.stamp if frame.depth_stamp is None else frame.depth_stamp) or 0)
        cloud = self._leveller.cloud(depth, camera)
        to_base = np.vstack([pixel_to_base(camera, self._leveller.tilt), (0, 0, 0, 1)])
        to_sample = np.linalg.inv(to_base)[:3]
        to_sample[:2] = to_sample[:2] / stride_of(camera) - to_sample[2] / 2
        half_width = min(_SURELY_MEASURED * camera.width / 2 / camera.fx, 0.6)
        ranges = np.array([camera.min_range, camera.max_range, camera.mount.height, half_width])
        obstacles = self._memory.update(cloud, np.array(pose, float), to_sample, ranges, time)
        blocked, free, sight = _polar(cloud, camera.mount.forward, self._clearance)
        veiled, blind = self._veil.update(frame, cloud, pose, time)
        sectors = np.searchsorted(_BEARINGS, veiled - _SECTOR / 2)
        blocked[sectors] = sight[sectors] = camera.min_range
        free[sectors] = 0
        origin = pose.advanced(camera.mount.forward, 0)
        return Scan(origin, _BEARINGS, blocked, free, obstacles, blind, sight)


@kernel
def _polar(cloud: Array, forward: float, clearance: float) -> tuple[Array, Array, Array]:
    blocked, free = np.full(len(_BEARINGS), np.inf), np.zeros(len(_BEARINGS))
    sight = np.full(len(_BEARINGS), np.inf)
    for i in range(cloud.shape[0]):
        for j in range(cloud.shape[1]):
            ahead, left, height, z = (
                cloud[i, j, 0] - forward,
                cloud[i, j, 1],
                cloud[i, j, 2],
                cloud[i, j, 3],
            )
            if z > 0 and height < clearance and abs(left) < 1.1 * ahead:
                slope = left / ahead
                bearing = slope / (1 + 0.28 * slope * slope)  # atan, to a third of a degree
                sector = min(
                    max(int(bearing / _SECTOR + len(_BEARINGS) / 2), 0), len(_BEARINGS) - 1
                )
                distance = math.sqrt(ahead * ahead + left * left)
                free[sector] = max(free[sector], distance)
                if height > FLOOR_MARGIN + FLOOR_MARGIN_PER_METRE * z:
                    blocked[sector] = min(blocked[sector], distance)
                if height > 0.75 * clearance:
                    sight[sector] = min(sight[sector], distance)
    for sector in range(len(free)):
        free[sector] = min(free[sector], blocked[sector])
    return blocked, free, sight
