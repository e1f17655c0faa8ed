"""Finds what may be people in one depth image, and measures each."""

import math
from typing import NamedTuple

import numpy as np

from followsim.core.geometry import Array, Box, Point
from followsim.core.jit import kernel
from followsim.perception.cloud import sample_cloud, stride_of
from followsim.perception.ranging import SURFACE_TO_AXIS
from followsim.trackers.person.building import TOP_OF_VIEW, building_mask
from followsim.trackers.person.looks import HEAD, look_of_samples
from followsim.trackers.person.plan import WAIST, Part, group
from followsim.trackers.person.view import STATURE, View

_LEAST_SAMPLES = 6
_SHORTEST = 1.0
_TRUNK = 0.4
"""The width assumed of a body whose one side is covered."""
_HEAD_WIDTHS, _SHOULDER_WIDTHS = (0.07, 0.25), (0.17, 0.75)
_NECK = 1.12
"""Shoulders are this much wider than the head at least, even from the side."""
_THINNEST, _FOOT = 0.16, 0.25
_FADING, _FADING_SHARE = 0.2, 0.55
"""This close to the end of the depth range, only the nearest parts of a body are measured."""
_IN_FRONT = 0.15
_LOOK_BEYOND = 4
"""Samples past a body's edge in which to look for what covers it; depth has a shadow there."""
_PARALLAX = 4
"""Samples by which the edge of registered depth moves with range."""
_SIDE_BAND = 0.15
"""Share of the image's width at each side that may have colour but never depth."""
_CHEST_HEIGHTS = (0.95, 1.4)


class Body(NamedTuple):
    place: Point
    """Of its axis, in the odometry frame."""
    ahead: float
    box: Box
    """The whole body, with what is covered or cropped; unclipped."""
    share: float
    """How much of what should be in the image is seen."""
    look: Array
    top: float = math.nan
    """NaN unless the top of the head is in plain view."""
    feet: float = math.nan
    """The height of the lowest point; NaN unless it is in plain view."""
    human: float = 0.0
    """1 for a head on shoulders, -1 for a shape that is no person's, 0 if it cannot be told."""
    alone: bool = True
    """It is not part of something larger."""
    upright: bool = True
    """False for a scrap, such as a leg seen past someone else."""
    ranged: bool = True
    """False if it was found in colour, so that its distance is only a guess."""


class Sighting(NamedTuple):
    cloud: Array
    bodies: list[Body]
    open_to: Array
    """For each column of `cloud`, the depth to which anyone standing there would be seen."""


class _Field(NamedTuple):
    """Where depth has been seen to answer: columns and row of the cloud, and metres."""

    first: int
    last: int
    top: int
    far: float


class BodyFinder:
    def __init__(self) -> None:
        self._field: _Field | None = None

    def find(self, depth: Array, rgb: Array | None, view: View, hint: Point | None) -> Sighting:
        """`hint` is where even a scrap of someone is of interest."""
        camera = view.camera
        cloud = sample_cloud(depth, camera)
        rows, columns = cloud.shape[:2]
        band = round(_SIDE_BAND * columns)
        known = self._field or _Field(
            band, columns - band, int(TOP_OF_VIEW * rows), camera.max_range
        )
        open_to, first, last, top, far = _open_depths(cloud, *known)
        self._field = field = _Field(first, last, top, far)
        hints = view.pose.to_base([hint]) if hint else np.zeros((0, 2))
        labels, table = group(cloud, building_mask(cloud), stride_of(camera) / camera.fx, hints)
        bodies = []
        for label, (*bounds, samples, building, ring) in enumerate(table.tolist()):
            if samples >= max(_LEAST_SAMPLES, 0.7 * building):
                part = (cloud, labels, label, tuple(bounds))
                bodies.append(_measure(part, field, rgb, view, ring + building < 0.15 * samples))
        return Sighting(cloud, bodies, open_to)


def _measure(part: Part, field: _Field, rgb: Array | None, view: View, alone: bool) -> Body:
    camera, rows, (first_row, last_row, first, last) = view.camera, len(part[1]), part[3]
    stride, forward = stride_of(camera), camera.mount.forward
    ahead, left, top, bottom, *widths = _shape(*part)
    cut_left, cut_right, cut_above, cut_below, filled = _cuts(*part, field.first, field.last)
    distance = math.hypot(ahead - forward, left)
    cos, sin = (ahead - forward) / distance, left / distance
    spacing = (ahead - forward) * stride / camera.fx
    trunk, head, shoulders = (columns * spacing * cos for columns in widths)
    top += spacing / 2
    cropped = first_row <= field.top + 1
    fading = ahead - forward > field.far - _FADING
    topless = cropped or cut_above or fading

    # The axis lies behind the surface, and towards the side that is covered.
    missing = max(_TRUNK - trunk, 0.0)
    aside = missing / 2 * (cut_left - cut_right)
    ahead += SURFACE_TO_AXIS * cos - aside * sin
    place = view.to_odometry(ahead, left + SURFACE_TO_AXIS * sin + aside * cos)
    whole = view.box(place, max(top, STATURE) if topless else top)
    x, right = (first - 0.25) * stride, (last + 1.25) * stride
    x = min(x, whole.x) if cut_left > 0.4 else x
    right = max(right, whole.x + whole.w) if cut_right > 0.4 else right
    across = (1 - missing / _TRUNK * min(cut_left + cut_right, 1)) * min(trunk / _THINNEST, 1)
    share = across * min(filled * stride / view.shown(whole).h / 0.85, 1)

    share = min(share, _FADING_SHARE) if fading else share

    headed = _HEAD_WIDTHS[0] < head < _HEAD_WIDTHS[1] and shoulders > _NECK * head
    headed = headed and _SHOULDER_WIDTHS[0] < shoulders < _SHOULDER_WIDTHS[1] and not topless
    in_full = not topless and share > 0.7 and cut_left + cut_right < 0.5
    crowned = (headed and share > 0.6) or (in_full and _HEAD_WIDTHS[0] < head < _HEAD_WIDTHS[1])
    stature = top if crowned else math.nan
    footed = headed and alone and not cut_below and last_row < rows - 4 and top - bottom > _SHORTEST
    return Body(
        place,
        ahead - forward,
        Box(x, whole.y, right - x, whole.h),
        share,
        look_of_samples(None if fading else rgb, stride, part, stature),
        stature,
        _lowest(*part) if footed else math.nan,
        1.0 if headed and share > 0.6 else -1.0 if in_full else 0.0,
        alone,
        top > _SHORTEST or (cropped and top - bottom > 0.3),
    )


@kernel
def _open_depths(
    cloud: Array, first: int, last: int, top: int, far: float
) -> tuple[Array, int, int, int, float]:
    """Also the field, grown to take in this cloud."""
    open_to = np.zeros(cloud.shape[1])
    for i in range(cloud.shape[0]):
        for j in range(cloud.shape[1]):
            z = cloud[i, j, 3]
            if z > 0:
                first, last, top, far = min(first, j), max(last, j), min(top, i), max(far, z)
                if (
                    _CHEST_HEIGHTS[0] < cloud[i, j, 2] < _CHEST_HEIGHTS[1]
                    and not 0 < open_to[j] < z
                ):
                    open_to[j] = z
    for j in range(first, min(last + 1, len(open_to))):
        if open_to[j] == 0:
            open_to[j] = far - 2 * _FADING
    return open_to, first, last, top, far


@kernel
def _shape(cloud: Array, labels: Array, label: int, bounds: tuple[int, ...]) -> tuple[float, ...]:
    """The trunk's middle, the top and bottom, and the columns across trunk, head and shoulders."""
    top, bottom = -np.inf, np.inf
    for i in range(bounds[0], bounds[1] + 1):
        for j in range(bounds[2], bounds[3] + 1):
            if labels[i, j] == label:
                top, bottom = max(top, cloud[i, j, 2]), min(bottom, cloud[i, j, 2])
    waist, ahead, left = min(WAIST, top - 0.5), 0.0, 0.0
    moments = np.zeros((3, 3))
    for i in range(bounds[0], bounds[1] + 1):
        for j in range(bounds[2], bounds[3] + 1):
            height = cloud[i, j, 2]
            if labels[i, j] != label or height < waist:
                continue
            ahead, left = ahead + cloud[i, j, 0], left + cloud[i, j, 1]
            drop = top - height
            for slab, inside in enumerate(
                (True, drop < 0.85 * HEAD, 1.3 * HEAD < drop < 2.5 * HEAD)
            ):
                if inside:
                    moments[slab, 0] += 1
                    moments[slab, 1] += j
                    moments[slab, 2] += j * j
    for slab in range(3):
        # Widths come from the variance, which holes in the depth do not change.
        count = max(moments[slab, 0], 1.0)
        variance = moments[slab, 2] / count - (moments[slab, 1] / count) ** 2
        moments[slab, 2] = math.sqrt(12 * max(variance, 0.0) + 1)
    count = moments[0, 0]
    return ahead / count, left / count, top, bottom, moments[0, 2], moments[1, 2], moments[2, 2]


@kernel
def _cuts(
    cloud: Array,
    labels: Array,
    label: int,
    bounds: tuple[int, ...],
    left_edge: int,
    right_edge: int,
) -> tuple[float, float, bool, bool, int]:
    """Shares of rows cut off at the left and right; whether top and bottom are; rows filled."""
    rows, columns = labels.shape
    cut_left = cut_right = filled = 0
    above = below = False
    for i in range(bounds[0], bounds[1] + 1):
        first, last = -1, -1
        for j in range(bounds[2], bounds[3] + 1):
            if labels[i, j] == label:
                first, last = j if first < 0 else first, j
        if first < 0:
            continue
        filled += 1
        left, right = first <= left_edge + _PARALLAX, last >= right_edge - _PARALLAX
        front = min(cloud[i, first, 3], cloud[i, last, 3]) - _IN_FRONT
        for k in range(1, _LOOK_BEYOND + 1):
            j = max(first - k, 0)
            left |= 0 < cloud[i, j, 3] < front and labels[i, j] != label
            j = min(last + k, columns - 1)
            right |= 0 < cloud[i, j, 3] < front and labels[i, j] != label
            if i == bounds[0]:
                above |= 0 < cloud[max(i - k, 0), (first + last) // 2, 3] < front
            if i == bounds[1]:
                under = cloud[min(i + k, rows - 1), (first + last) // 2]
                below |= 0 < under[3] < front and under[2] > 0.15
        cut_left, cut_right = cut_left + left, cut_right + right
        # A shoulder whose head is covered from the side passes for a head.
        above |= (left or right) and filled <= 2
    return cut_left / filled, cut_right / filled, above, below, filled


@kernel
def _lowest(cloud: Array, labels: Array, label: int, bounds: tuple[int, ...]) -> float:
    """The height of the soles, which are too low to have been labelled."""
    shin, lowest = np.nan, np.inf
    for i in range(bounds[1], len(cloud)):
        for j in range(bounds[2], bounds[3] + 1):
            if labels[i, j] == label:
                shin = cloud[i, j, 0]
            if cloud[i, j, 3] > 0 and abs(cloud[i, j, 0] - shin) < _FOOT:
                lowest = min(lowest, cloud[i, j, 2])
    return lowest
