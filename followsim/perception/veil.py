"""Notices something too close to measure.

A body inside the camera's least range returns no depth, and neither does a far wall across a
polished floor. Colour tells them apart: a near body blacks out, or suddenly replaces, whole
columns of the picture from top to bottom.
"""

import math

import numpy as np

from followsim.core.frame import Frame
from followsim.core.geometry import Array, Pose
from followsim.core.jit import kernel

_SECTORS, _ROWS = 180, 12
_SECTOR = math.tau / _SECTORS
_WATCHED, _AHEAD, _WIDE = 14, 11, 8
"""Sectors each side that are watched and that count as ahead; how many of those make a body."""
_DARK = math.log(75)
_CHANGE, _CHANGED_ROWS = 0.25, 9
_STALE, _MOVED_ON = 0.3, 0.6


class Veil:
    """Keeps, for each direction in the odometry frame, how it last looked while it was open."""

    def __init__(self) -> None:
        self._looks = np.zeros((_SECTORS, _ROWS, 3), np.float32)
        self._seen = np.full((_SECTORS, 3), -1e9)
        """Time, x and y."""
        self._veiled = np.zeros(_SECTORS, np.bool_)

    def covers(self, frame: Frame, cloud: Array, pose: Pose, time: float) -> bool:
        assert frame.camera is not None
        rgb = frame.rgb if frame.rgb.ndim == 3 else np.dstack([frame.rgb] * 3)
        view = np.array([frame.camera.fx, frame.camera.cx, time, *pose])
        state = (self._looks, self._seen, self._veiled)
        return _update(np.ascontiguousarray(rgb), cloud, view, *state) >= _WIDE


@kernel
def _update(rgb: Array, cloud: Array, view: Array, looks: Array, seen: Array, veiled: Array) -> int:
    focal, cx, time, x, y, yaw = view[0], view[1], view[2], view[3], view[4], view[5]
    height, width = rgb.shape[:2]
    look = np.empty((_ROWS, 3), np.float32)
    middle, count = round(yaw / _SECTOR), 0
    for offset in range(-_WATCHED, _WATCHED + 1):
        sector = (middle + offset) % _SECTORS
        column = int(cx - focal * math.tan((middle + offset) * _SECTOR - yaw))
        if not 2 <= column < width - 2:
            continue
        returns = 0
        for row in range(cloud.shape[0]):
            returns += cloud[row, min(column * cloud.shape[1] // width, cloud.shape[1] - 1), 3] > 0
        changed, dark, imaged = 0, True, False
        for row in range(_ROWS):
            line, change = (2 * row + 1) * height // (2 * _ROWS), 0.0
            for channel in range(3):
                total = rgb[line, column - 2, channel] + rgb[line, column + 2, channel]
                look[row, channel] = math.log(total / 2 + 4)
                change = max(change, abs(look[row, channel] - looks[sector, row, channel]))
                dark &= look[row, channel] < _DARK
                imaged |= total > 0  # Colour registered onto depth is pure black without it.
            changed += change > _CHANGE
        if veiled[sector]:
            near = math.hypot(x - seen[sector, 1], y - seen[sector, 2]) < _MOVED_ON
            veiled[sector] = returns <= 2 and near and changed >= _ROWS // 2
        else:
            recent = time - seen[sector, 0] < _STALE
            veiled[sector] = returns <= 2 and recent and changed >= _CHANGED_ROWS
        if not veiled[sector]:
            seen[sector, 0], seen[sector, 1], seen[sector, 2] = time, x, y
            for row in range(_ROWS):
                for channel in range(3):
                    looks[sector, row, channel] = look[row, channel]
        count += abs(offset) <= _AHEAD and (veiled[sector] or (dark and imaged and returns <= 2))
    return count
