"""Whether the target is still in the box. This is only a report: it never moves the box."""

import math

import numpy as np

from followsim.core.geometry import Array, Box
from followsim.core.track import Track, TrackState
from followsim.trackers.blocks.patch import crop, to_rgb
from followsim.trackers.settings import PresenceSettings

_THUMBNAIL = (10, 10)


class Presence:
    """Compares the tracker's own score, and a thumbnail of its box, with their usual values.

    A filter that keeps learning soon scores well on whatever replaced the target. The thumbnail
    is kept only while the target is believed seen, so it still tells the two apart.
    """

    def __init__(self, settings: PresenceSettings, image: Array, box: Box) -> None:
        self._settings = settings
        self._look = _thumbnail(image, box)
        self._usual_score = 0.0
        self._unseen_s = 0.0

    @property
    def lost(self) -> bool:
        return self._unseen_s >= self._settings.lost_after

    def report(self, image: Array, box: Box, score: float, hidden: bool, dt: float) -> Track:
        settings = self._settings
        look = _thumbnail(image, box)
        likeness = _correlation(look, self._look)
        strength = score / self._usual_score if self._usual_score > 0 else float(score > 0)
        confidence = min(max(strength, 0.0), 1.0) * min(max(likeness, 0.0), 1.0)
        needed = settings.regain_above if self._unseen_s else settings.doubt_below
        if hidden or confidence < needed:
            self._unseen_s += dt
            state: TrackState = "lost" if self.lost else "occluded"
            return Track(box, min(confidence, settings.doubt_below), state)
        self._unseen_s = 0.0
        rate = -math.expm1(-dt / settings.memory)
        self._look += rate * (look - self._look)
        self._usual_score += (rate if self._usual_score else 1.0) * (score - self._usual_score)
        return Track(box, confidence, "tracking")


def _thumbnail(image: Array, box: Box) -> Array:
    values = to_rgb(crop(image, box.centre, (box.w, box.h), _THUMBNAIL)).ravel().astype(np.float32)
    return values - values.sum() / values.size


def _correlation(first: Array, second: Array) -> float:
    return float(first @ second) / (math.sqrt(float(first @ first) * float(second @ second)) + 1.0)
