"""Marks walls, pillars and door frames, so that someone next to one still stands alone."""

import math

import numpy as np

from followsim.core.geometry import Array
from followsim.core.jit import inlined, kernel

ABOVE_HEADS = 2.2
TOP_OF_VIEW = 0.07
"""Share of the rows; registration leaves a few of them empty."""
_HOLE_ROWS = 6
_ROUGHNESS_PER_METRE = 0.003
_OVER_NOISE = 1.4


@kernel
def building_mask(cloud: Array) -> Array:
    """Samples in an unbroken vertical run that rises above heads, or runs straight out of view."""
    rows, columns = cloud.shape[:2]
    mask = np.zeros((rows, columns), np.bool_)
    for j in range(columns):
        first, last = -1, -1
        for i in range(rows + 1):
            z = cloud[i, j, 3] if i < rows else 0.0
            if i < rows and z == 0:
                continue
            if first >= 0:
                step = 0.06 + 0.008 * z * z  # A depth camera's noise grows as the square of range.
                if i < rows and i - last <= _HOLE_ROWS and abs(z - cloud[last, j, 3]) < step:
                    last = i
                    continue
                cropped = first < TOP_OF_VIEW * rows
                if cloud[first, j, 2] > ABOVE_HEADS or (
                    cropped and _straight(cloud, j, first, last)
                ):
                    for k in range(first, last + 1):
                        mask[k, j] = True
            first, last = i, i
    return mask


@inlined
def _straight(cloud: Array, j: int, first: int, last: int) -> bool:
    """Whether inverse depth is linear in the row, to within the run's own noise."""
    n = si = sii = sv = svv = siv = jitter = 0.0
    before = 1.0 / cloud[first, j, 3]
    for i in range(first, last + 1):
        # Where a wall meets the floor, the run bends.
        if cloud[i, j, 3] > 0 and cloud[i, j, 2] > 0.3:
            v = 1.0 / cloud[i, j, 3]
            n, si, sii = n + 1, si + i, sii + i * i
            sv, svv, siv = sv + v, svv + v * v, siv + i * v
            jitter, before = jitter + (v - before) ** 2, v
    if n < 3:
        return False
    scatter = svv - sv * sv / n - (siv - si * sv / n) ** 2 / (sii - si * si / n)
    allowed = _ROUGHNESS_PER_METRE * sv / n + _OVER_NOISE * math.sqrt(jitter / (2 * n))
    return scatter / n < allowed * allowed
