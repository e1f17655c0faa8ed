"""Back-projection of depth images."""

import numpy as np

from followsim.core.frame import Camera
from followsim.core.geometry import Array
from followsim.core.jit import kernel

_ACROSS = 160
"""Columns of the sampling grid, whatever the image's size."""


def pixel_to_base(camera: Camera, tilt: float = 0.0) -> Array:
    """3x4 matrix from (x z, y z, z, 1) to the base, with the camera `tilt` further down."""
    inverse = [
        [1 / camera.fx, 0, -camera.cx / camera.fx],
        [0, 1 / camera.fy, -camera.cy / camera.fy],
        [0, 0, 1],
    ]
    cos, sin = np.cos(tilt), np.sin(tilt)
    matrix = camera.optical_to_base
    matrix[:, :3] = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ matrix[:, :3] @ inverse
    return matrix


def stride_of(camera: Camera) -> int:
    return max(camera.width // _ACROSS, 2)


def sample_cloud(depth: Array, camera: Camera, tilt: float = 0.0) -> Array:
    """(rows, columns, 4) points on a coarse grid: ahead, left, height above the floor, and depth.

    Sample (i, j) lies at pixel stride * (j + 1/2, i + 1/2). Its depth is 0 where it is invalid
    or has no like neighbours, as a flying pixel has not.
    """
    depth = np.ascontiguousarray(depth, np.float32)
    return _sample(depth, stride_of(camera), pixel_to_base(camera, tilt))


@kernel
def _sample(depth: Array, stride: int, matrix: Array) -> Array:
    reach = stride // 2
    cloud = np.zeros((depth.shape[0] // stride, depth.shape[1] // stride, 4), np.float32)
    last_row, last_column = depth.shape[0] - 1, depth.shape[1] - 1
    for i in range(cloud.shape[0]):
        y = i * stride + reach
        for j in range(cloud.shape[1]):
            x = j * stride + reach
            z = depth[y, x]
            if not 0 < z < np.inf:
                continue
            left, right = depth[y, x - reach], depth[y, min(x + reach, last_column)]
            if not (abs(left - z) < 0.03 * z or abs(right - z) < 0.03 * z):
                continue
            above = depth[y - reach, x]
            if not (
                abs(above - z) < 0.05 * z or abs(depth[min(y + reach, last_row), x] - z) < 0.05 * z
            ):
                continue
            for axis in range(3):
                along = matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2]
                cloud[i, j, axis] = along * z + matrix[axis, 3]
            cloud[i, j, 3] = z
    return cloud
