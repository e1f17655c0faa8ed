"""Looks for the target in colour alone, where depth does not reach.

A figure of the target's stature is stood at many places on the floor. Each is scored by how well
its bands match the target's look, and by whether it stands out from what is beside and above it.
"""

import math

import numpy as np

from followsim.core.geometry import Array, Point
from followsim.core.jit import kernel
from followsim.trackers.person.bodies import Body
from followsim.trackers.person.looks import (
    BAND_EDGES,
    HEAD,
    LEG_BANDS,
    Gallery,
    look_of_sums,
    misfit,
)
from followsim.trackers.person.view import View

_NEAREST, _FARTHEST = 0.8, 12.0
_LEG_OFFSETS = (-0.2, -0.09, 0.0, 0.09, 0.2)
"""Legs swing, so each leg band takes whichever of these strips suits it best."""
_LEG_CELLS = LEG_BANDS * len(_LEG_OFFSETS)
_BODY_CELLS = _LEG_CELLS + len(BAND_EDGES) + 1 - LEG_BANDS
_BESIDE = np.array([2, 2, 4, 4, 5, 5, 6, 6, 7, 0])
"""The band that each cell outside the figure must differ from."""
_DISTINCT = 6.0
_OUTLINE_WORTH, _LEAST_OUTLINE, _LEAST_LIKENESS, _LEAST_SHARE = 5.0, 0.6, 1.5, 0.45
_SAME_SURFACE = 0.45
_ASIDE, _ALONG = (grid.ravel() for grid in np.meshgrid(np.arange(-4, 5), np.arange(-2, 3)))
_ASIDE_STEP, _ALONG_STEP, _STEP_COST = 0.05, 0.05, 0.06
"""The fine search moves in metres across the ray, and in shares of the range along it."""


def _cells(stature: float) -> Array:
    """Rows of (offset to the left, width, lowest, highest, samples a side): body, then outside."""
    edges, chin, brow = BAND_EDGES.tolist(), stature - HEAD, stature - HEAD / 2
    bands = [*zip(edges, edges[1:], strict=False), (chin, brow), (brow, stature)]
    cells = [(left, 0.07, *band, 3) for band in bands[:LEG_BANDS] for left in _LEG_OFFSETS]
    cells += [(0, 0.26, *band, 5) for band in bands[LEG_BANDS:-2]]
    cells += [(0, 0.11, *band, 3) for band in bands[-2:]]
    for band, left in ((2, 0.36), (4, 0.38), (5, 0.34), (6, 0.21)):
        cells += [(side * left, 0.1, *bands[band], 3) for side in (-1, 1)]
    return np.array(
        [*cells, (0, 0.11, stature + 0.04, stature + 0.14, 3), (0, 0.3, -0.2, -0.08, 3)]
    )


class Spotter:
    """For one frame."""

    def __init__(
        self, rgb: Array, depth: Array, view: View, gallery: Gallery, stature: float
    ) -> None:
        self._images, self._view, self._gallery = (rgb, depth), view, gallery
        self._stature, self._cells = stature, _cells(stature)

    def likeliest(self, places: Array, favourite: Point | None) -> Point | None:
        """The best of (N, 2) places in the odometry frame and `favourite`, if any will do."""
        places = np.vstack([places, favourite]) if favourite else places
        ahead, left = self._view.pose.to_base(places).T
        scores = self._score(ahead - self._view.camera.mount.forward, left)[0]
        if scores.max(initial=0) <= _OUTLINE_WORTH / 2:
            return None
        x, y = places[scores.argmax()].tolist()
        return x, y

    def near(self, place: Point) -> Body | None:
        """The target, if it seems to stand about here."""
        view = self._view
        ahead, left = view.from_camera(place)
        zoom = 1 + _ALONG_STEP * _ALONG
        aheads, lefts = ahead * zoom, (left + _ASIDE_STEP * _ASIDE) * zoom
        scores, outlines, shares, looks = self._score(aheads, lefts)
        best = int((scores - _STEP_COST * (_ASIDE**2 / 2 + _ALONG**2)).argmax())
        if scores[best] == -np.inf or outlines[best] < _LEAST_OUTLINE:
            return None
        if self._gallery.likeness(looks[best]).clothes < _LEAST_LIKENESS:
            return None
        found = view.to_odometry(aheads[best] + view.camera.mount.forward, lefts[best])
        box = view.box(found, self._stature)
        return Body(found, float(aheads[best]), box, float(shares[best]), looks[best], ranged=False)

    def _score(self, ahead: Array, left: Array) -> tuple[Array, Array, Array, Array]:
        camera, reference = self._view.camera, self._gallery.latest
        mount = camera.mount
        optics = (camera.fx, camera.fy, camera.cx, camera.cy, mount.height)
        model = np.array([*optics, math.radians(mount.pitch_deg)])
        sums, shares = _sum_cells(*self._images, model, self._cells, ahead, left)
        possible = shares > _LEAST_SHARE
        scores, outlines = np.full(len(ahead), -np.inf), np.zeros(len(ahead))
        looks = np.empty((len(ahead), *reference.shape))
        if count := int(possible.sum()):
            cells = look_of_sums(sums[possible].reshape(-1, 5)).reshape(count, -1, 4)
            legs = cells[:, :_LEG_CELLS].reshape(count, LEG_BANDS, -1, 4)
            chosen = misfit(legs, reference[:LEG_BANDS, None]).argmin(2)
            legs = legs[np.arange(count)[:, None], np.arange(LEG_BANDS), chosen]
            legs[..., 3] = reference[:LEG_BANDS, 3]
            looks[possible] = seen = np.concatenate([legs, cells[:, _LEG_CELLS:_BODY_CELLS]], 1)
            distinct = misfit(cells[:, _BODY_CELLS:], seen[:, _BESIDE]) / _DISTINCT
            outlines[possible] = np.minimum(distinct, 1).mean(1)
            scores[possible] = (
                self._gallery.quick_scores(seen) + _OUTLINE_WORTH * outlines[possible]
            )
        return scores, outlines, shares, looks


@kernel
def _sum_cells(
    rgb: Array, depth: Array, model: Array, cells: Array, aheads: Array, lefts: Array
) -> tuple[Array, Array]:
    """Each figure's colour sums by cell, and the share of it in view; 0 if depth rules it out."""
    fx, fy, cx, cy, height = model[0], model[1], model[2], model[3], model[4]
    cos, sin = math.cos(model[5]), math.sin(model[5])
    sums, shares = np.zeros((len(aheads), len(cells), 5)), np.zeros(len(aheads))
    for n in range(len(aheads)):
        if not (_NEAREST < aheads[n] < _FARTHEST and abs(lefts[n]) * fx < (cx + 20) * aheads[n]):
            continue
        shown = total = measured = 0
        for c in range(len(cells)):
            side, on_body = int(cells[c, 4]), c < _BODY_CELLS
            on_trunk = on_body and c >= _LEG_CELLS
            for i in range(side):
                drop = height - cells[c, 2] - (i + 0.5) / side * (cells[c, 3] - cells[c, 2])
                z = aheads[n] * cos + drop * sin
                y = int(cy + 0.5 + fy * (drop * cos - aheads[n] * sin) / z)
                for j in range(side if 0 <= y < rgb.shape[0] else 0):
                    left = lefts[n] + cells[c, 0] + ((j + 0.5) / side - 0.5) * cells[c, 1]
                    x = int(cx + 0.5 - fx * left / z)
                    total += on_trunk
                    if not 0 <= x < rgb.shape[1]:
                        continue
                    if on_body and depth[y, x] > 0:
                        if depth[y, x] < z - _SAME_SURFACE:
                            continue
                        measured += on_trunk
                    shown += on_trunk
                    grey = 0.0
                    for channel in range(3):
                        sums[n, c, channel] += rgb[y, x, channel]
                        grey += rgb[y, x, channel]
                    sums[n, c, 3] += grey * grey
                    sums[n, c, 4] += 1
        # Where depth does answer, its word stands.
        shares[n] = shown / total if measured < 0.6 * shown else 0.0
    return sums, shares
