"""A camera's height and pitch from the floor that it sees, with no prior belief about either."""

import math
from typing import NamedTuple

import numpy as np

from followsim.core.frame import Camera
from followsim.core.geometry import Array

_POINTS, _TRIES = 3000, 1500
_THICKNESS = 0.02
_LEAST_SHARE = 0.08
_STEEPEST = math.radians(50)


class Estimate(NamedTuple):
    height: float
    pitch_deg: float
    roll_deg: float


def estimate_mount(depth: Array, camera: Camera) -> Estimate | None:
    """The floor is the largest plane below the camera that has nothing beneath it (RANSAC)."""
    rows, columns = np.nonzero(depth > 0)
    if len(rows) < _POINTS:
        return None
    random = np.random.default_rng(0)
    picked = random.choice(len(rows), _POINTS, replace=False)
    rows, columns = rows[picked], columns[picked]
    rays = np.c_[
        (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones(_POINTS)
    ]
    points = rays * depth[rows, columns, None]
    # The floor lies low in the picture, so corners are drawn mostly from there.
    weights = np.exp(6.0 * rows / camera.height)
    corners = points[random.choice(_POINTS, (3, _TRIES), p=weights / weights.sum())]
    down = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    down *= np.sign(down[:, 1:2]) / np.maximum(np.linalg.norm(down, axis=1, keepdims=True), 1e-9)
    heights = (down * corners[0]).sum(axis=1)
    below = down @ points.T - heights[:, None]
    on_plane = np.abs(below) < _THICKNESS
    bottom = (below > 5 * _THICKNESS).mean(axis=1) < 0.02
    support = on_plane.mean(axis=1) * (
        bottom & (down[:, 1] > math.cos(_STEEPEST)) & (heights > 0.1)
    )
    if support.max() < _LEAST_SHARE:
        return None
    floor = points[on_plane[support.argmax()]]
    middle = floor.mean(axis=0)
    normal = np.linalg.svd(floor - middle, full_matrices=False)[2][2]
    right, downward, ahead = normal = normal * np.sign(normal[1])
    angles = math.degrees(math.asin(ahead)), math.degrees(math.atan2(right, downward))
    return Estimate(float(normal @ middle), *angles)
