"""Obstacles in the odometry frame, kept after they leave the view.

A camera 1 m up loses a low box long before the robot reaches it, so what it last saw must stand
until the camera can look there again. What was only passing through, such as a walker's foot,
must not, or the robot would be walled in by ghosts.
"""

import math

import numpy as np

from followsim.core.geometry import Array
from followsim.core.jit import inlined, kernel
from followsim.perception.floor import FLOOR_MARGIN, FLOOR_MARGIN_PER_METRE

CELL = 0.05
_SIDE = 256
"""Cells along the grid, which wraps round as the robot travels."""
_KEPT_WITHIN = 6.0
_TALL = 0.7
"""What reaches this height, or stands beside something that does, may be a person."""
_STRIDE = 0.45
"""How far a foot may be from its body."""
_GLIMPSE = 0.25
"""Whatever was seen for less than this is forgotten soon, tall or not."""
_SETTLED, _PASSING = 0.7, 0.8
"""Such a cell is forgotten this long (second) out of view, unless seen for this long (first)."""
_MISSED = 0.1
_UNSEEN, _EMPTY, _STILL_THERE = range(3)
_X, _Y, _TOP, _FIRST, _LAST, _MAY_WALK, _MAY_BE_FOOT, _HITS, _SHOWN = range(9)
"""`_SHOWN` is the highest point of the last frame that had the cell. A wall leaves the picture top
first, so a settled tall cell keeps its `_TOP` until the camera sees that nothing is up there."""


class ObstacleMemory:
    def __init__(self, clearance: float) -> None:
        self._clearance = clearance
        self._index = np.full((_SIDE, _SIDE), -1, np.int32)
        self._cells = np.zeros((_SIDE * _SIDE, _SHOWN + 1))
        self._count = 0

    def update(
        self, cloud: Array, pose: Array, to_sample: Array, ranges: Array, time: float
    ) -> Array:
        """Take in a cloud, and return all (M, 2) obstacle points.

        `to_sample` is the 3x4 matrix from the base to homogeneous cloud samples, and `ranges` the
        least and greatest depth that the camera measures.
        """
        grid = (self._index, self._cells)
        count = _insert(*grid, self._count, cloud, pose, self._clearance, time)
        self._count = _forget(*grid, count, cloud, pose, to_sample, ranges, time)
        return self._cells[: self._count, :2].copy()


@kernel
def _slot(coordinate: float) -> int:
    return math.floor(coordinate / CELL) % _SIDE


@inlined
def _above_floor(height: float, z: float) -> bool:
    return height > FLOOR_MARGIN + FLOOR_MARGIN_PER_METRE * z


@inlined
def _tall_near(index: Array, cells: Array, n: int, seen_for: float) -> bool:
    """Whether a tall cell, seen for at least this long, is within a stride of cell `n`."""
    u, v, span = _slot(cells[n, _X]), _slot(cells[n, _Y]), round(_STRIDE / CELL)
    for du in range(-span, span + 1):
        for dv in range(-span, span + 1):
            other = index[(u + du) % _SIDE, (v + dv) % _SIDE]
            tall = other >= 0 and cells[other, _TOP] > _TALL
            if tall and cells[other, _LAST] - cells[other, _FIRST] >= seen_for:
                return True
    return False


@kernel
def _insert(
    index: Array, cells: Array, count: int, cloud: Array, pose: Array, clearance: float, time: float
) -> int:
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for i in range(cloud.shape[0]):
        for j in range(cloud.shape[1]):
            ahead, left, height, z = cloud[i, j, 0], cloud[i, j, 1], cloud[i, j, 2], cloud[i, j, 3]
            if not (0 < z < _KEPT_WITHIN - 1.5 and _above_floor(height, z) and height < clearance):
                continue
            x, y = pose[0] + cos * ahead - sin * left, pose[1] + sin * ahead + cos * left
            u, v = _slot(x), _slot(y)
            if index[u, v] < 0:
                index[u, v], cells[count, _FIRST], cells[count, _LAST] = count, time, -np.inf
                cells[count, _HITS] = cells[count, _TOP] = 0
                count += 1
            n = index[u, v]
            if cells[n, _LAST] != time or height > cells[n, _SHOWN]:
                cells[n, _X], cells[n, _Y], cells[n, _SHOWN], cells[n, _LAST] = x, y, height, time
            cells[n, _HITS] += 1
    for n in range(count):
        sinking = cells[n, _SHOWN] <= _TALL < cells[n, _TOP]
        if not (sinking and cells[n, _LAST] - cells[n, _FIRST] >= _SETTLED):
            cells[n, _TOP] = cells[n, _SHOWN]
    for n in range(count):
        if cells[n, _LAST] == time:
            cells[n, _MAY_WALK] = cells[n, _TOP] > _TALL or _tall_near(index, cells, n, 0.0)
            # A foot comes with its body. A box that someone walks up to was there without them.
            young = time - cells[n, _FIRST] < 2 * _GLIMPSE
            cells[n, _MAY_BE_FOOT] = cells[n, _MAY_WALK] > 0 and (
                young or cells[n, _MAY_BE_FOOT] > 0
            )
    return count


@kernel
def _look_at(cloud: Array, row: float, column: float, z: float, ranges: Array) -> int:
    """What the camera shows of a point at that sample and depth."""
    rows, columns = cloud.shape[:2]
    if not (1 <= row < rows - 2 and 1 <= column < columns - 2 and z < ranges[1] - 0.1):
        return _UNSEEN
    covered = beyond = False
    for i in range(int(row), int(row) + 2):
        for j in range(int(column), int(column) + 2):
            depth, height = cloud[i, j, 3], cloud[i, j, 2]
            # Noise and coarse sampling move a wall's points from cell to cell.
            if abs(depth - z) < CELL and _above_floor(height, depth):
                return _STILL_THERE
            covered |= 0 < depth < z - CELL
            beyond |= depth > z + 2 * CELL
    if covered:
        return _UNSEEN
    if z > ranges[0] + CELL:
        return _EMPTY
    # Too near to measure: only seeing something further away in that direction clears it.
    for i in range(max(int(row), 0), rows):
        beyond |= cloud[i, int(column), 3] > z + 2 * CELL and cloud[i, int(column), 2] < 0.2
    return _EMPTY if beyond else _UNSEEN


@inlined
def _dot(matrix: Array, row: int, x: float, y: float, z: float) -> float:
    return matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2] * z + matrix[row, 3]


@kernel
def _forget(
    index: Array,
    cells: Array,
    count: int,
    cloud: Array,
    pose: Array,
    to_sample: Array,
    ranges: Array,
    time: float,
) -> int:
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    kept = 0
    for n in range(count):
        dx, dy, unseen = cells[n, _X] - pose[0], cells[n, _Y] - pose[1], time - cells[n, _LAST]
        keep = math.hypot(dx, dy) < _KEPT_WITHIN
        if keep and (unseen > 0 or cells[n, _SHOWN] < cells[n, _TOP]):
            ahead, left = cos * dx + sin * dy, cos * dy - sin * dx
            # A tall thing is looked for at the camera's own height, where it is always in view.
            up = min(cells[n, _TOP], ranges[2])
            u, v = _dot(to_sample, 0, ahead, left, up), _dot(to_sample, 1, ahead, left, up)
            z = _dot(to_sample, 2, ahead, left, up)
            measured = abs(left) < ranges[3] * z
            # A body that the picture's bottom edge cut off is looked for just above that edge.
            row = v / z - 3 * (cells[n, _MAY_WALK] and up > _TALL - 0.2)
            sight = _look_at(cloud, row, u / z, z, ranges) if measured else _UNSEEN
            if sight == _EMPTY and cells[n, _SHOWN] < cells[n, _TOP]:
                cells[n, _TOP] = cells[n, _SHOWN]
            elif sight == _STILL_THERE:
                cells[n, _LAST] = time
            elif cells[n, _HITS] < 3 or (
                sight == _EMPTY and (cells[n, _MAY_WALK] or unseen > _MISSED)
            ):
                keep = False
            else:
                lasted = cells[n, _LAST] - cells[n, _FIRST]
                if lasted < (_SETTLED if cells[n, _MAY_WALK] else _GLIMPSE):
                    keep = unseen < _PASSING or (measured and z <= ranges[0] + CELL)
                # A leg leaves the view below its body. It stays only if the body stands there.
                if keep and cells[n, _MAY_BE_FOOT] and unseen > _MISSED:
                    keep = cells[n, _TOP] > _TALL or _tall_near(index, cells, n, _SETTLED)
        index[_slot(cells[n, _X]), _slot(cells[n, _Y])] = kept if keep else -1
        if keep:
            for field in range(cells.shape[1]):
                cells[kept, field] = cells[n, field]
            kept += 1
    return kept
