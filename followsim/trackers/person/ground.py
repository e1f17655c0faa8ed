"""Measures the camera's pitch and height, also where the floor returns no depth.

Pitch comes from whatever is level or plumb: floor, ceiling, walls, table tops. People's feet tie
pitch and height together. A Kalman filter weighs both against the stated mount.
"""

import math
from dataclasses import replace

import numpy as np
from filterpy.kalman import KalmanFilter

from followsim.core.frame import Camera
from followsim.core.geometry import Array
from followsim.perception.cloud import sample_cloud

_STATED_SIGMAS = (math.radians(3), 0.04)
_UNKNOWN_SIGMAS = (math.radians(10), 0.4)
_DRIFT = np.diag([math.radians(0.3), 0.005]) ** 2
"""Variances gained in a second: mounts sag, and floors are not flat."""
_BADLY_STATED = math.radians(6)
_SURVEY_SIGMA, _FEET_SIGMA, _HEAD_SIGMA = math.radians(0.7), 0.06, 0.12
_STATURE, _STATURES = 1.7, (1.4, 2.05)
_PERIOD = 0.2
_SURVEY_EVERY = 3
_GATE = 3.5
_CHORD_ROWS, _LEAST_CHORDS, _AGREEMENT, _MAX_LEAN = 5, 30, math.radians(1.5), math.radians(30)


def survey(cloud: Array) -> float | None:
    """How much further down the camera looks than was assumed for `cloud`, if that can be seen."""
    columns, k = cloud[:, ::3], _CHORD_ROWS
    upper, middle, lower = columns[: -2 * k : 2], columns[k:-k:2], columns[2 * k :: 2]
    valid = (upper[..., 3] > 0) & (middle[..., 3] > 0) & (lower[..., 3] > 0)
    upper, middle, lower = upper[valid], middle[valid], lower[valid]
    # Inverse depth is linear down any plane.
    flat = np.abs((1 / upper[:, 3] + 1 / lower[:, 3]) * middle[:, 3] - 2) < 0.012
    chords = (upper - lower)[flat]
    leans = (np.arctan2(chords[:, 2], chords[:, 0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    leans = np.sort(leans[np.abs(leans) < _MAX_LEAN])
    if len(leans) < _LEAST_CHORDS:
        return None
    support = np.searchsorted(leans, leans + 2 * _AGREEMENT) - np.arange(len(leans))
    first = int(support.argmax())
    # Bodies lean every way, so only a building gives so many chords that agree.
    if support[first] < max(_LEAST_CHORDS, 0.45 * len(leans)):
        return None
    return float(leans[first + support[first] // 2])


class Ground:
    def __init__(self, stated: Camera, depth: Array, trusted: bool) -> None:
        self.stated = self.camera = stated
        lean = survey(sample_cloud(depth, stated))
        self._trusted = trusted and abs(lean or 0) < _BADLY_STATED
        self._kalman = KalmanFilter(dim_x=2, dim_z=1)
        self._kalman.x = np.zeros(2)
        self._kalman.P = np.diag(_STATED_SIGMAS if self._trusted else _UNKNOWN_SIGMAS) ** 2
        self._kalman.Q = _DRIFT * _PERIOD
        self._due, self._turn = 0.0, 0
        if lean is not None:
            self._observe(lean, (1, 0), _SURVEY_SIGMA)

    def see_head(self, ahead: float, height: float) -> None:
        """The top of the chosen person. It counts only where the mount is plainly not known."""
        if not self._trusted or not _STATURES[0] - 0.3 < height < _STATURES[1]:
            self._kalman.P[1, 1] = _UNKNOWN_SIGMAS[1] ** 2
            self._observe(height - _STATURE, (ahead, -1), _HEAD_SIGMA)

    def update(self, time: float, cloud: Array, feet: list[tuple[float, float]]) -> None:
        """`feet`: how far ahead and how high the lowest points of people in full view are."""
        if time < self._due:
            return
        self._due, self._turn = time + _PERIOD, self._turn + 1
        self._kalman.predict()
        before = self._kalman.x.copy()
        seen = [(height, (ahead, -1.0), _FEET_SIGMA) for ahead, height in feet]
        if self._turn % _SURVEY_EVERY == 0 and (lean := survey(cloud)) is not None:
            seen.append((lean, (1.0, 0.0), _SURVEY_SIGMA))
        for error, slopes, sigma in seen:
            error -= float((self._kalman.x - before) @ slopes)
            spread = math.sqrt(slopes @ self._kalman.P @ slopes + sigma**2)
            # An outlier still counts a little, so that a wrong start is put right in the end.
            self._observe(error, slopes, sigma * max(1, abs(error) / spread / _GATE * 2) ** 2)

    def _observe(self, error: float, slopes: tuple[float, float], sigma: float) -> None:
        """`error` is what is left with the present mount; `slopes` are by pitch and by height."""
        kalman = self._kalman
        kalman.update(error + kalman.x @ slopes, sigma**2, np.array([slopes], float))
        mount = self.stated.mount
        pitch_deg, height = mount.pitch_deg + math.degrees(kalman.x[0]), mount.height + kalman.x[1]
        measured = mount.model_copy(update={"pitch_deg": pitch_deg, "height": float(height)})
        self.camera = replace(self.stated, mount=measured)
