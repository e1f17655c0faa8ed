"""A map round the robot, in the odometry frame: room to move, and what has been seen."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from followsim.core.frame import Camera
from followsim.core.geometry import Array, Pose
from followsim.core.situation import Scan

CELL = 0.06
SIDE = 192
_RECENTRE_AFTER = 8
_SEEN, _GLIMPSED = 255, 150
"""Floor that was looked at or walked on, and floor where only a tall obstacle would have shown."""
_LOW_OBSTACLE = 0.15
_TRAIL_WIDTH = 0.6
_OPEN, _STANDING_AFTER = 0.45, 1.2
"""Glimpsed floor counts as open, since a person standing there would have shown."""


class Terrain:
    """Entry [i, j] of each grid is the point `corner + (i, j) * CELL`."""

    def __init__(self, pose: Pose) -> None:
        self.corner = np.subtract(pose[:2], SIDE // 2 * CELL)
        self._seen: Array = np.zeros((SIDE, SIDE), np.uint8)
        self.clearance: Array = np.full((SIDE, SIDE), SIDE * CELL, np.float32)
        self.lasting_clearance = self.clearance
        """Without those who are only passing: a route waits for them, and does not swerve."""
        self._occupied_for: Array = np.zeros((SIDE, SIDE), np.float32)
        self.doubt: Array = np.ones((SIDE, SIDE), np.float32)
        """From 0 to 1: how much of the robot's footprint there would be on unknown floor."""

    def cells(self, points: ArrayLike) -> Array:
        return (np.asarray(points) - self.corner) / CELL

    def room(self, points: Array) -> Array:
        """From each of (N, 2) points to the nearest lasting obstacle."""
        cells = np.rint(self.cells(points)).clip(0, SIDE - 1).astype(int)
        return self.lasting_clearance[cells[:, 0], cells[:, 1]]

    def tread(self, start: ArrayLike, end: ArrayLike) -> None:
        """Where someone has walked, the floor is open."""
        a, b = self._pixels(np.array([start, end])).tolist()
        cv2.line(self._seen, a, b, _SEEN, round(_TRAIL_WIDTH / CELL))

    def survey(self, scan: Scan, camera: Camera, obstacles: Array, elapsed: float) -> None:
        self._recentre(scan.origin)
        measured = np.abs(scan.bearings) < min(0.8 * math.atan(camera.width / 2 / camera.fx), 0.58)
        directions = np.c_[np.cos(scan.bearings), np.sin(scan.bearings)][measured]
        reach = np.minimum(scan.blocked[measured], min(camera.max_range, 5.0) - 0.3)[:, None]
        lowest = math.radians(camera.mount.pitch_deg) + math.atan(camera.height / 2 / camera.fy)
        first = max(camera.mount.height - _LOW_OBSTACLE, 0) / math.tan(max(lowest, 0.1))
        if not scan.blind:
            far = reach * directions
            near = np.minimum(reach, first / directions[:, :1]) * directions
            view = np.zeros_like(self._seen)
            for outline, level in (([[0, 0], *far], _GLIMPSED), ([*near[::-1], *far], _SEEN)):
                cv2.fillPoly(view, [self._pixels(scan.origin.from_base(outline))], level)
            np.maximum(self._seen, view, out=self._seen)
        footprint = cv2.blur(self._seen, (7, 7))
        self.doubt = 1 - footprint.astype(np.float32) / _SEEN

        cells = np.rint(self.cells(obstacles)).astype(int)
        cells = cells[((cells >= 0) & (cells < SIDE)).all(1)]
        self.clearance = _clearance(cells)
        self._occupied_for = (self._occupied_for + elapsed) * (self.clearance < 2.5 * CELL)
        # What has just appeared on floor that was seen to be open is someone passing.
        at = tuple(cells.T)
        passing = (self.doubt[at] < _OPEN) & (self._occupied_for[at] < _STANDING_AFTER)
        self.lasting_clearance = _clearance(cells[~passing]) if passing.any() else self.clearance

    def _pixels(self, points: Array) -> Array:
        return np.rint(self.cells(points)[:, ::-1]).clip(-4 * SIDE, 4 * SIDE).astype(np.int32)

    def _recentre(self, pose: Pose) -> None:
        shift = np.rint(self.cells(pose[:2])) - SIDE // 2
        if np.abs(shift).max() > _RECENTRE_AFTER:
            moved = np.array([[1, 0, -shift[1]], [0, 1, -shift[0]]])
            self._seen, self._occupied_for = (
                cv2.warpAffine(grid, moved, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
                for grid in (self._seen, self._occupied_for)
            )
            self.corner = self.corner + shift * CELL


def _clearance(cells: Array) -> Array:
    open_floor = np.ones((SIDE, SIDE), np.uint8)
    open_floor[cells[:, 0], cells[:, 1]] = 0
    return np.minimum(cv2.distanceTransform(open_floor, cv2.DIST_L2, 5), SIDE) * CELL
