"""Notices something too close to measure.

A body inside the camera's least range returns no depth, and neither does a far wall across a
polished floor. Colour tells them apart: a near body blacks out, or suddenly replaces, whole
columns of the picture from top to bottom.
"""

import math

import numpy as np

from followsim.core.frame import Frame
from followsim.core.geometry import Array, Pose
from followsim.core.jit import inlined, kernel

_SECTORS, _ROWS = 180, 12
_SECTOR = math.tau / _SECTORS
_WATCHED = 17
"""Sectors on each side."""
_AHEAD, _WIDE = 11.5 * _SECTOR, 8
"""This many veiled sectors within this angle of the heading make a body in the way."""
_LATEST, _OPEN, _OPEN_TO = 0, 1, 2.0
"""A sector's two looks: its latest, and its latest with little nearer than this. When a passer-by
uncovers a floor that returns no depth, the sector changes, but back to its open look."""
_DARK = math.log(75)
_CHANGE, _CHANGED_ROWS = 0.25, 9
_STALE, _MOVED_ON = 0.3, 0.6


class Veil:
    """Keeps, for each direction in the odometry frame, how it looked while it was not veiled."""

    def __init__(self) -> None:
        self._looks = np.zeros((_SECTORS, 2, _ROWS, 3), np.float32)
        self._seen = np.full((_SECTORS, 3), -1e9)
        """Time, x and y."""
        self._veiled = np.zeros(_SECTORS, np.bool_)

    def update(self, frame: Frame, cloud: Array, pose: Pose, time: float) -> tuple[Array, bool]:
        """The bearings that are veiled, and whether they make a body in the way."""
        assert frame.camera is not None
        rgb = frame.rgb if frame.rgb.ndim == 3 else np.dstack([frame.rgb] * 3)
        view = np.array([frame.camera.fx, frame.camera.cx, time, *pose])
        state = (self._looks, self._seen, self._veiled)
        bearings = _update(np.ascontiguousarray(rgb), cloud, view, *state)
        return bearings, bool((np.abs(bearings) < _AHEAD).sum() >= _WIDE)


@inlined
def _changed_rows(look: Array, before: Array) -> int:
    changed = 0
    for row in range(_ROWS):
        change = 0.0
        for channel in range(3):
            change = max(change, abs(look[row, channel] - before[row, channel]))
        changed += change > _CHANGE
    return changed


@kernel
def _update(
    rgb: Array, cloud: Array, view: Array, looks: Array, seen: Array, veiled: Array
) -> Array:
    focal, cx, time, x, y, yaw = view[0], view[1], view[2], view[3], view[4], view[5]
    height, width = rgb.shape[:2]
    look = np.empty((_ROWS, 3), np.float32)
    middle, bearings, count = round(yaw / _SECTOR), np.empty(2 * _WATCHED + 1), 0
    for offset in range(-_WATCHED, _WATCHED + 1):
        sector, bearing = (middle + offset) % _SECTORS, (middle + offset) * _SECTOR - yaw
        column = int(cx - focal * math.tan(bearing))
        if not 2 <= column < width - 2:
            continue
        returns = near = 0
        for z in cloud[:, min(column * cloud.shape[1] // width, cloud.shape[1] - 1), 3]:
            returns, near = returns + (z > 0), near + (0 < z < _OPEN_TO)
        dark, imaged = True, False
        for row in range(_ROWS):
            line = (2 * row + 1) * height // (2 * _ROWS)
            for channel in range(3):
                total = rgb[line, column - 2, channel] + rgb[line, column + 2, channel]
                look[row, channel] = math.log(total / 2 + 4)
                dark &= look[row, channel] < _DARK
                imaged |= total > 0  # Colour registered onto depth is pure black without it.
        changed = _changed_rows(look, looks[sector, _LATEST])
        sudden = changed >= _CHANGED_ROWS and time - seen[sector, 0] < _STALE
        stayed = math.hypot(x - seen[sector, 1], y - seen[sector, 2]) < _MOVED_ON
        suspect = (stayed and changed >= _ROWS // 2) if veiled[sector] else sudden
        unlike_open = _changed_rows(look, looks[sector, _OPEN]) >= _CHANGED_ROWS - veiled[sector]
        veiled[sector] = returns <= 2 and suspect and unlike_open
        # A sudden change is not learned at once: colour and depth are two cameras, and a near body
        # reaches a sector in one before the other.
        if not (veiled[sector] or sudden):
            seen[sector, 0], seen[sector, 1], seen[sector, 2] = time, x, y
            for which in range(1 + (near < len(cloud) // 3)):
                for row in range(_ROWS):
                    for channel in range(3):
                        looks[sector, which, row, channel] = look[row, channel]
        bearings[count] = bearing
        count += veiled[sector] or (dark and imaged and returns <= 2)
    return bearings[:count]
