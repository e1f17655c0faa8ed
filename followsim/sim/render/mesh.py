"""Textured triangle meshes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from followsim.core.geometry import Array


class Mesh(NamedTuple):
    vertices: Array
    """(V, 3)"""
    normals: Array
    """(V, 3)"""
    uv: Array
    """(V, 2) in repeats of the texture; v runs down the image."""
    tints: Array
    """(V, 3) multiplies the texture."""
    triangles: Array
    """(T, 3) anticlockwise seen from outside."""
    textures: Array
    """(T,) index into the atlas."""
    losses: Array
    """(T,) chance that the surface returns no depth."""


def sheet(points: Array, normals: Array, uv: Array, texture: int = 0) -> Mesh:
    """A mesh through (rows, columns, 3) points; from outside, rows go up and columns right."""
    rows, columns = points.shape[:2]
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    cell = np.array([0, 1, columns + 1, 0, columns + 1, columns])
    triangles = (corner + cell).reshape(-1, 3)
    return Mesh(
        points.reshape(-1, 3),
        np.broadcast_to(normals, points.shape).reshape(-1, 3),
        uv.reshape(-1, 2),
        np.ones((rows * columns, 3)),
        triangles,
        np.full(len(triangles), texture),
        np.zeros(len(triangles)),
    )


def tube(rings: Array, sides: int, texture: int = 0) -> Mesh:
    """A smooth upright surface through ellipses (z, centre x, centre y, radius x, radius y).

    u runs once round from the back (-x), and v from 0 at the top to 1 at the bottom.
    """
    z, x, y, radius_x, radius_y = rings.T[:5, :, None]
    around = np.linspace(0, 1, sides + 1)
    cos, sin = -np.cos(2 * np.pi * around), -np.sin(2 * np.pi * around)
    points = np.stack(np.broadcast_arrays(x + radius_x * cos, y + radius_y * sin, z), axis=-1)
    sideways = np.stack(np.broadcast_arrays(-radius_x * sin, radius_y * cos, 0 * z), axis=-1)
    normals = np.cross(sideways, np.gradient(points, axis=0))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
    uv = np.stack(np.broadcast_arrays(around, (z[-1] - z) / (z[-1] - z[0])), axis=-1)
    return sheet(points, normals, uv, texture)


def join(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh, in the types that the kernels take."""
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    moved = [m._replace(triangles=m.triangles + n) for m, n in zip(meshes, firsts, strict=True)]
    columns = (np.concatenate(column) for column in zip(*moved, strict=True))
    return Mesh(*(c.astype(np.int32 if c.dtype.kind == "i" else np.float32) for c in columns))
