"""What is known of one person, and how well a trace fits it."""

import math

from followsim.trackers.person.looks import Gallery
from followsim.trackers.person.people import LONGEST_GAP, SIDES, Trace
from followsim.trackers.person.view import STATURE

_STATURE_SIGMA, _STATURES_SIGMA = 0.015, 0.1
"""Of one person's measured stature, and between people."""
_GRAIN_PER_METRE, _TILT_SIGMA = 0.006, 0.012
"""Samples lie further apart at range, and an error in pitch shows when the range changes."""
_UNEXPLAINED = 2.5
_FREEDOM, _WORST_STATURE = 6, -6.0
_WORST_FAR_HEAD = -0.5
"""Without depth, the few pixels of a head are easily missed."""
_STATURE_MEMORY = 15
"""In lessons."""
FULL_EVIDENCE = 0.1
"""Seconds of full view after which looks and build count in full."""
_LESSON_PERIOD = 0.2
_CLEAR = 0.75


class Portrait:
    """One person's looks and build."""

    def __init__(self) -> None:
        self.gallery = Gallery()
        self._wobble = self._ahead = 0.0
        self.stature, self._lessons = math.nan, 0
        self._due = -math.inf
        self._sides: set[int] = set()
        self.trace: Trace | None = None

    @property
    def height(self) -> float:
        """The stature, or an average one until it has been measured."""
        return STATURE if math.isnan(self.stature) else self.stature

    def learn(self, trace: Trace, time: float) -> bool:
        """Whether it was time for a lesson, and the view was clear enough for one."""
        self.trace = trace
        if (
            time < self._due
            or not trace.body.ranged
            or (trace.body.share < _CLEAR and self._due > -math.inf)
        ):
            return False
        self._due = time + _LESSON_PERIOD
        self.gallery.learn(trace.look)
        if trace.side is not None:
            self._sides |= {(trace.side + turn) % SIDES for turn in (-1, 0, 1)}
        if not math.isnan(top := trace.body.top):
            self._lessons += 1
            rate = 1 / min(self._lessons, _STATURE_MEMORY)
            gap = top - self.stature if rate < 1 else 0.0
            self.stature = self.stature + rate * gap if rate < 1 else top
            self._wobble += rate * (gap**2 - self._wobble)
            self._ahead += rate * (trace.body.ahead - self._ahead)
        return True

    def relevel(self, tilt: float, lift: float) -> None:
        """The camera has turned out to look further down, and to sit higher, by this much."""
        self.stature += lift - tilt * self._ahead

    def looks_evidence(self, trace: Trace, clothes_worth: float = math.inf) -> float:
        """Log likelihood ratio that the trace is of this person rather than of just anyone."""
        clothes, head, _ = self.gallery.likeness(trace.look)
        if not trace.body.ranged:
            head = max(head, _WORST_FAR_HEAD)
        return (min(clothes, clothes_worth) + head) * min(trace.watched / FULL_EVIDENCE, 1)

    def objection(self, trace: Trace) -> float:
        """Further evidence, never above 0, from unlike clothes that no turn would explain."""
        if trace.watched > LONGEST_GAP and trace.side not in self._sides:
            return 0.0
        return _UNEXPLAINED * min(self.gallery.likeness(trace.look).clothes, 0.0)

    def build_evidence(self, trace: Trace) -> float:
        """The same from stature, whose error follows Student's t: people stoop."""
        if math.isnan(gap := trace.stature - self.stature):
            return 0.0
        ahead = trace.body.ahead
        errors = (_GRAIN_PER_METRE * ahead, _TILT_SIGMA * (ahead - self._ahead), self._wobble**0.5)
        sigma = math.hypot(_STATURE_SIGMA, *errors)
        fit = -(_FREEDOM + 1) / 2 * math.log1p((gap / sigma) ** 2 / _FREEDOM)
        ratio = max(math.log(math.hypot(_STATURES_SIGMA, sigma) / sigma) + fit, _WORST_STATURE)
        return ratio * min(trace.measured / FULL_EVIDENCE, 1)

    def evidence(self, trace: Trace) -> float:
        return self.looks_evidence(trace) + self.build_evidence(trace)
