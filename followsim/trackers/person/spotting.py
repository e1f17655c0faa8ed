"""Looks for the target in colour alone, where depth does not reach.

A figure of the target's stature is stood at many places on the floor. Each is scored by how well
its bands match the target's look, and by whether it stands out from what is beside and above it.
"""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from followsim.core.geometry import Array, Point
from followsim.core.jit import kernel
from followsim.trackers.person.bodies import Body
from followsim.trackers.person.looks import (
    BAND_EDGES,
    HEAD,
    LEG_BANDS,
    blend,
    look_of_sums,
    misfit,
    no_look,
)
from followsim.trackers.person.portrait import Portrait
from followsim.trackers.person.view import View

_NEAREST, _FARTHEST = 0.8, 12.0
_LEG_OFFSETS = (-0.2, -0.09, 0.0, 0.09, 0.2)
"""Legs swing, so each leg band takes whichever of these strips suits it best."""
_LEG_CELLS = LEG_BANDS * len(_LEG_OFFSETS)
_BODY_CELLS = _LEG_CELLS + len(BAND_EDGES) + 1 - LEG_BANDS
_BESIDE = np.array([2, 2, 4, 4, 5, 5, 6, 6, 7, 0])
"""The band that each cell outside the figure must differ from."""
_DISTINCT = 6.0
_OUTLINE_WORTH, _PROMISING = 5.0, 3.0
_LEAST_OUTLINE, _LEAST_LIKENESS, _LEAST_SHARE, _MOSTLY = 0.6, 1.0, 0.45, 0.6
_DEPTH_COVERS, _A_LITTLE = 0.7, 0.1
"""Share of the width and of the range with depth for sure; share of a dark body that has it."""
_SAME_SURFACE = 0.45
_FAVOUR = 1.5
_GOLDEN = 0.618034
_CALIBRATION_PERIOD, _CALIBRATION_FADING = 0.3, 0.8
_ASIDE, _ALONG = (grid.ravel() for grid in np.meshgrid(np.arange(-3, 4), np.arange(-2, 3)))
_SHIFTS, _ZOOMS = 0.055 * _ASIDE, 1 + 0.05 * _ALONG
"""The fine search moves in metres across the ray, and in shares of the range along it."""
_STEP_COSTS = 0.03 * _ASIDE**2 + 0.06 * _ALONG**2


@lru_cache(maxsize=8)
def _cells(stature: float) -> Array:
    """Rows of (offset to the left, width, lowest, highest, samples): the body, then outside it."""
    edges, chin, brow = BAND_EDGES.tolist(), stature - HEAD, stature - HEAD / 2
    bands = [*pairwise(edges), (chin, brow), (brow, stature)]
    cells = [(left, 0.07, *band, 8) for band in bands[:LEG_BANDS] for left in _LEG_OFFSETS]
    cells += [(0, 0.26, *band, 34) for band in bands[LEG_BANDS:-2]]
    cells += [(0, 0.11, *band, 8) for band in bands[-2:]]
    for band, left in ((2, 0.36), (4, 0.38), (5, 0.34), (6, 0.21)):
        cells += [(side * left, 0.1, *bands[band], 5) for side in (-1, 1)]
    return np.array(
        [*cells, (0, 0.11, stature + 0.04, stature + 0.14, 5), (0, 0.3, -0.2, -0.08, 5)]
    )


class Scene(NamedTuple):
    rgb: Array
    depth: Array
    view: View


class Spotter:
    def __init__(self, target: Portrait) -> None:
        self._target = target
        self._bias, self._bias_weights = no_look(), np.zeros(len(no_look()))
        self._offset = np.zeros_like(self._bias)
        self._due = -math.inf

    def calibrate(self, scene: Scene, body: Body, time: float) -> None:
        """Learn how the figure, which leaves out arms and flanks, differs from the whole body."""
        if time >= self._due:
            self._due = time + _CALIBRATION_PERIOD
            ahead, left = scene.view.from_camera(body.place)
            sums, _, _ = self._sums(scene, np.array([ahead]), np.array([left]))
            figure = self._looks(sums)[0][0]
            blend(self._bias, self._bias_weights, body.look - figure, 1.0, _CALIBRATION_FADING)
            self._offset = np.nan_to_num(self._bias)

    def likeliest(self, scene: Scene, places: Array, favourite: Point | None) -> Point | None:
        """The best of (N, 2) places in the odometry frame and `favourite`, if any will do."""
        costs = np.zeros(len(places))
        if favourite:
            places, costs = np.vstack([places, favourite]), np.append(costs, -_FAVOUR)
        ahead, left = scene.view.pose.to_base(places).T
        best = self._best(scene, ahead - scene.view.camera.mount.forward, left, costs)
        return best[0].place if best and best[1] > _PROMISING else None

    def near(self, scene: Scene, place: Point) -> Body | None:
        """The target, if it seems to stand about here."""
        ahead, left = scene.view.from_camera(place)
        best = self._best(scene, ahead * _ZOOMS, (left + _SHIFTS) * _ZOOMS, _STEP_COSTS)
        if best is None or best[2] < _LEAST_OUTLINE:
            return None
        alike = self._target.gallery.likeness(best[0].look).clothes > _LEAST_LIKENESS
        return best[0] if alike else None

    def _best(
        self, scene: Scene, aheads: Array, lefts: Array, costs: Array
    ) -> tuple[Body, float, float] | None:
        """The best figure that depth allows, its score, and how well it stands out from 0 to 1."""
        sums, shown, measured = self._sums(scene, aheads, lefts)
        # Where depth does answer, its word stands.
        unanswered = (shown > _LEAST_SHARE) & (measured < _MOSTLY * shown)
        # And where it surely would answer for a body, its silence means that nobody is there.
        camera = scene.view.camera
        covered = np.abs(lefts) * camera.fx < _DEPTH_COVERS * camera.cx * aheads
        expected = covered & (aheads < _DEPTH_COVERS * camera.max_range)
        possible = np.flatnonzero(unanswered & ~(expected & (measured < _A_LITTLE * shown)))
        if not len(possible):
            return None
        looks, outside = self._looks(sums[possible])
        outlines = np.minimum(misfit(outside, looks[:, _BESIDE]) / _DISTINCT, 1).mean(1)
        looks += self._offset
        scores = self._target.gallery.quick_scores(looks) + _OUTLINE_WORTH * outlines
        best = (scores - costs[possible]).argmax()
        view, index = scene.view, possible[best]
        ahead, left = float(aheads[index]), float(lefts[index])
        place = view.to_odometry(ahead + view.camera.mount.forward, left)
        box = view.box(place, self._target.height)
        figure = Body(place, ahead, box, float(shown[index]), looks[best], ranged=False)
        return figure, float(scores[best]), float(outlines[best])

    def _sums(self, scene: Scene, aheads: Array, lefts: Array) -> tuple[Array, Array, Array]:
        camera, mount = scene.view.camera, scene.view.camera.mount
        optics = (camera.fx, camera.fy, camera.cx, camera.cy)
        model = np.array([*optics, mount.height, math.radians(mount.pitch_deg)])
        cells = _cells(round(self._target.height, 2))
        return _sum_cells(scene.rgb, scene.depth, model, cells, aheads, np.ascontiguousarray(lefts))

    def _looks(self, sums: Array) -> tuple[Array, Array]:
        """Of each figure, and of the cells round it."""
        count, known = len(sums), self._target.gallery.latest[:LEG_BANDS]
        cells = look_of_sums(sums.reshape(-1, 5)).reshape(count, -1, 4)
        strips = cells[:, :_LEG_CELLS].reshape(count, LEG_BANDS, -1, 4)
        chosen = misfit(strips, known[:, None]).argmin(2)
        legs = strips[np.arange(count)[:, None], np.arange(LEG_BANDS), chosen]
        legs[..., 3] = np.fmax(known[:, 3], 0)  # A strip is too narrow to have a contrast.
        return np.concatenate([legs, cells[:, _LEG_CELLS:_BODY_CELLS]], 1), cells[:, _BODY_CELLS:]


@kernel
def _sum_cells(
    rgb: Array, depth: Array, model: Array, cells: Array, aheads: Array, lefts: Array
) -> tuple[Array, Array, Array]:
    """Each figure's colour sums by cell, and the shares of it that show and that have depth."""
    fx, fy, cx, cy, height = model[0], model[1], model[2], model[3], model[4]
    cos, sin = math.cos(model[5]), math.sin(model[5])
    sums = np.zeros((len(aheads), len(cells), 5))
    shown, measured = np.zeros(len(aheads)), np.zeros(len(aheads))
    for n in range(len(aheads)):
        if not (_NEAREST < aheads[n] < _FARTHEST and abs(lefts[n]) * fx < (cx + 20) * aheads[n]):
            continue
        total = 1e-9
        for c in range(len(cells)):
            on_body, on_trunk = c < _BODY_CELLS, _LEG_CELLS <= c < _BODY_CELLS
            for k in range(int(cells[c, 4])):
                # A golden-ratio lattice: a square grid would alias with stripes and checks.
                up, across = (k + 0.5) / cells[c, 4], (k * _GOLDEN) - int(k * _GOLDEN) - 0.5
                drop = height - cells[c, 2] - up * (cells[c, 3] - cells[c, 2])
                z = aheads[n] * cos + drop * sin
                y = int(cy + 0.5 + fy * (drop * cos - aheads[n] * sin) / z)
                x = int(cx + 0.5 - fx * (lefts[n] + cells[c, 0] + across * cells[c, 1]) / z)
                total += on_trunk and 0 <= y < rgb.shape[0]
                if not (0 <= x < rgb.shape[1] and 0 <= y < rgb.shape[0]):
                    continue
                if on_body and depth[y, x] > 0:
                    if depth[y, x] < z - _SAME_SURFACE:
                        continue
                    measured[n] += on_trunk
                shown[n] += on_trunk
                grey = 0.0
                for channel in range(3):
                    sums[n, c, channel] += rgb[y, x, channel]
                    grey += rgb[y, x, channel]
                sums[n, c, 3] += grey * grey
                sums[n, c, 4] += grey > 0
        shown[n] /= total
        measured[n] /= total
    return sums, shown, measured
