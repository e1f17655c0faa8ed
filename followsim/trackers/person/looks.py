"""What someone looks like, and the evidence that two looks are of one person.

A look has a row for each band of the body: six by height above the floor, then the lower and upper
half of the head. Its columns are log brightness, log warmth (red over blue), log tint (green over
both) and contrast; a band that was not seen is NaN. A change of light adds the same amount to every
row, so it is estimated and taken out before two looks are compared.
"""

import math
from typing import NamedTuple

import numpy as np

from followsim.core.geometry import Array
from followsim.core.jit import inlined, kernel
from followsim.trackers.person.plan import Part

HEAD = 0.22
"""From the chin to the crown."""
BAND_EDGES = np.array([0.12, 0.32, 0.52, 0.72, 0.95, 1.15, 1.35])
_BANDS = len(BAND_EDGES) + 1
LEG_BANDS = 3
_LEAST_PIXELS = 4
_BLACK = 10.0
"""Added before taking logs, so that the noise in dark cloth is not taken for colour."""

_LEGS, _TOP, _FACE = 0, 1, 2
_PART = np.array([_LEGS, _LEGS, _LEGS, _TOP, _TOP, _TOP, _FACE, _FACE])
_WEIGHT = np.array([1.0, 1.0, 0.8, 0.3, 1.0, 1.0, 0.6, 1.0])
"""Hands, hems and bags come and go at the hips."""
_FULL_WEIGHT = np.array([1.8, 1.5, 1.0])
_SIGMAS = np.array([[0.09, 0.06, 0.035, 0.1], [0.1, 0.08, 0.045, 0.08], [0.2, 0.1, 0.06, 0.2]])
_LIGHT_SIGMAS = np.array([0.2, 0.08, 0.015])
_SWEEPS = 3
_FOR, _AGAINST = np.array([3.0, 3.0, 1.2]), np.array([-8.0, -4.5, -2.0])
"""Bounds on each part's log likelihood ratio. Legs look alike from every side; the rest may not."""
_VIEWS = 24
_KEPT_VIEWS = 4
"""The first views are never replaced: they are the ones that the operator vouched for."""
_NOVEL = 1.0


def no_look() -> Array:
    return np.full((_BANDS, 4), np.nan)


def look_of_samples(rgb: Array | None, stride: int, part: Part, stature: float) -> Array:
    """From the pixels that depth gives to this body alone, so never from what covers it."""
    return no_look() if rgb is None else look_of_sums(_sum_bands(rgb, stride, *part, stature))


@kernel
def _sum_bands(
    rgb: Array,
    stride: int,
    cloud: Array,
    labels: Array,
    label: int,
    bounds: tuple[int, ...],
    stature: float,
) -> Array:
    sums = np.zeros((_BANDS, 5))
    for i in range(bounds[0], bounds[1] + 1):
        for j in range(bounds[2] + 1, bounds[3]):
            # Colour and depth disagree along the outline.
            if labels[i, j] != label or (
                (labels[i, j - 1] != label and labels[i, max(j - 2, 0)] != label)
                or (labels[i, j + 1] != label and labels[i, min(j + 2, bounds[3])] != label)
            ):
                continue
            height, band = cloud[i, j, 2], -1
            for edge in BAND_EDGES:
                band += height > edge
            if height > stature - HEAD:
                band = _BANDS - 2 + (height > stature - HEAD / 2)
            elif band < 0 or band == _BANDS - 2:
                continue
            pixel, total = rgb[i * stride + stride // 2, j * stride + stride // 2], 0.0
            for channel in range(3):
                sums[band, channel] += pixel[channel]
                total += pixel[channel]
            sums[band, 3] += total * total
            sums[band, 4] += total > 0  # Drivers fill what the colour camera missed with black.
    return sums


@kernel
def look_of_sums(sums: Array) -> Array:
    """From each band's sums of red, green, blue and (red + green + blue)^2, and its pixel count."""
    look = np.empty((len(sums), 4))
    for band in range(len(sums)):
        count = sums[band, 4] if sums[band, 4] >= _LEAST_PIXELS else np.nan
        red, green, blue = sums[band, 0] / count, sums[band, 1] / count, sums[band, 2] / count
        total = red + green + blue
        r, g, b = math.log(red + _BLACK), math.log(green + _BLACK), math.log(blue + _BLACK)
        look[band, 0], look[band, 1], look[band, 2] = (r + g + b) / 3, r - b, g - (r + b) / 2
        look[band, 3] = math.sqrt(abs(sums[band, 3] / count - total**2)) / (total + 6 * _BLACK)
    return look


@kernel
def blend(look: Array, weights: Array, new: Array, weight: float, fading: float) -> None:
    """Add `new` to a running mean whose older parts fade; a band not seen for long is dropped."""
    for band in range(len(look)):
        weights[band] *= fading
        if not math.isnan(new[band, 0]):
            fresh = math.isnan(look[band, 0])
            weights[band] = weight if fresh else weights[band] + weight
            for k in range(4):
                old = 0.0 if fresh else look[band, k]
                look[band, k] = old + (new[band, k] - old) * weight / weights[band]
        elif weights[band] < 0.1 * weight:
            for k in range(4):
                look[band, k] = np.nan


class Likeness(NamedTuple):
    """Log likelihood ratios of one person against any two; 0 where nothing could be compared."""

    clothes: float
    head: float
    novelty: float
    """How far the likeness falls short of perfect."""


def misfit(first: Array, second: Array) -> Array:
    """Between the colours of bands in one light, in squared sigmas; huge if either is unseen."""
    gaps = (first[..., :3] - second[..., :3]) ** 2 @ _SIGMAS[_TOP, :3] ** -2
    return np.fmin(gaps, 1e6)


def likeness(look: Array, views: Array) -> Likeness:
    """Of `look` to the best fitting of the (N, bands, 4) `views`."""
    return Likeness(*_best_matches(look[None], views)[0].tolist())


@inlined
def _take_out_light(look: Array, view: Array, light: Array, squares: Array) -> None:
    """Fill in the change of light, and each band's squared misfit without it (NaN if unseen)."""
    for k in range(4):
        light[k] = 0.0
    for sweep in range(_SWEEPS + 1):
        for band in range(_BANDS):
            squares[band] = 0.0
            for k in range(4):
                gap = look[band, k] - view[band, k] - light[k]
                squares[band] += (gap / _SIGMAS[_PART[band], k]) ** 2
        # Reweighted least squares: a band that has changed says nothing about the light.
        for k in range(3 if sweep < _SWEEPS else 0):
            pull, stiffness = 0.0, 1 / _LIGHT_SIGMAS[k] ** 2
            for band in range(_BANDS):
                if not math.isnan(squares[band]):
                    weight = _WEIGHT[band] / _SIGMAS[_PART[band], k] ** 2 / (1 + squares[band] / 3)
                    pull += weight * (look[band, k] - view[band, k])
                    stiffness += weight
            light[k] = pull / stiffness


@inlined
def _best_match(
    look: Array, views: Array, light: Array, squares: Array
) -> tuple[float, float, float]:
    best = (0.0, 0.0, np.inf)
    for n in range(len(views)):
        _take_out_light(look, views[n], light, squares)
        strain = 0.0
        for k in range(3):
            strain += (light[k] / _LIGHT_SIGMAS[k]) ** 2
        # Heavy-tailed: the light seldom changes, but then by much.
        strain = 1.5 * math.log1p(strain / 3)
        clothes, head, novelty = -strain, 0.0, strain
        for part in range(3):
            total = seen = 0.0
            for band in range(_BANDS):
                if _PART[band] == part and not math.isnan(squares[band]):
                    total += _WEIGHT[band] * max(_FOR[part] - squares[band] / 2, _AGAINST[part])
                    seen += _WEIGHT[band]
            ratio = total / max(seen, _FULL_WEIGHT[part])
            novelty += _FOR[part] * min(seen / _FULL_WEIGHT[part], 1.0) - ratio
            clothes, head = (clothes, ratio) if part == _FACE else (clothes + ratio, head)
        if n == 0 or clothes + head > best[0] + best[1]:
            best = (clothes, head, novelty)
    return best


@kernel
def _best_matches(looks: Array, views: Array) -> Array:
    matches, light, squares = np.empty((len(looks), 3)), np.empty(4), np.empty(_BANDS)
    for n in range(len(looks)):
        matches[n, 0], matches[n, 1], matches[n, 2] = _best_match(looks[n], views, light, squares)
    return matches


class Gallery:
    """One person's looks, from the sides and in the lights in which they have been seen."""

    def __init__(self) -> None:
        self._views = np.full((_VIEWS, _BANDS, 4), np.nan)
        self._added = 0
        self.latest = no_look()

    def likeness(self, look: Array) -> Likeness:
        return likeness(look, self._views[: self._added])

    def quick_scores(self, looks: Array) -> Array:
        """The likeness of many looks, to the first view and the latest alone."""
        return _best_matches(looks, np.stack([self._views[0], self.latest]))[:, :2].sum(1)

    def learn(self, look: Array) -> None:
        unseen = np.isnan(look)
        if unseen.all():
            return
        # A view with bands missing would match anyone in them, so they are filled from the last.
        gained = (np.isnan(self.latest) & ~unseen).any()
        self.latest = np.where(unseen, self.latest, look)
        if gained:
            np.copyto(self._views, self.latest, where=np.isnan(self._views))
        if self.likeness(look).novelty > _NOVEL:
            slot = self._added
            if slot >= _VIEWS:
                slot = _KEPT_VIEWS + (slot - _VIEWS) % (_VIEWS - _KEPT_VIEWS)
            self._views[slot] = self.latest
            self._added += 1
