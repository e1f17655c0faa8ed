"""Which trace is the target's.

While the target is in sight, it and everyone seen beside it are learned. Once it is gone, each
trace is weighed three ways: as the target, as one of those known strangers, and as a newcomer.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from followsim.core.geometry import Array, Point
from followsim.trackers.person.looks import Gallery
from followsim.trackers.person.people import Trace
from followsim.trackers.person.settings import PersonSettings
from followsim.trackers.person.whereabouts import Whereabouts

_NEWCOMERS = math.log(0.025)
"""Log density, per square metre, of someone unknown turning up."""
_STATURE_SIGMA, _STATURE_SIGMA_PER_METRE, _STATURES_SIGMA = 0.018, 0.004, 0.1
_WORST_STATURE = -4.0
_STATURE_MEMORY = 15
"""In lessons."""
_FULL_EVIDENCE = 0.1
"""Seconds of full view after which looks and build count in full."""
_LESSON_PERIOD = 0.2
_CLEAR = 0.75
_ALIKE, _UNIFORM_WORTH = 3.0, 2.0
"""Once a stranger's clothes are this like the target's, a match in clothes is worth only this."""
_SEEN_APART = 0.6
_WAS_A_STRANGER = -5.0
_NO_PERSON = -5.0
_MOST_STRANGERS = 24
_SETTLED = 1.0
"""After this long without a chance of a swap, a trace is believed over its looks."""
_DOUBT, _DOUBT_FOR = -3.0, 0.3
_BETTER_BY = 5.0


class Portrait:
    """One person's looks and build."""

    def __init__(self) -> None:
        self.gallery = Gallery()
        self.stature, self._lessons = math.nan, 0
        self._due = -math.inf
        self.trace: Trace | None = None

    def learn(self, trace: Trace, time: float) -> bool:
        """Whether it was time for a lesson, and the view was clear enough for one."""
        self.trace = trace
        if time < self._due or (trace.body.share < _CLEAR and self._due > -math.inf):
            return False
        self._due = time + _LESSON_PERIOD
        self.gallery.learn(trace.look)
        if not math.isnan(top := trace.body.top):
            self._lessons += 1
            rate = 1 / min(self._lessons, _STATURE_MEMORY)
            self.stature = top if rate == 1 else self.stature + rate * (top - self.stature)
        return True

    def evidence(self, trace: Trace, clothes_worth: float = math.inf) -> float:
        """Log likelihood ratio that the trace is of this person rather than of just anyone."""
        clothes, head, _ = self.gallery.likeness(trace.look)
        looks = (min(clothes, clothes_worth) + head) * min(trace.watched / _FULL_EVIDENCE, 1)
        if math.isnan(gap := trace.stature - self.stature):
            return looks
        sigma = _STATURE_SIGMA + _STATURE_SIGMA_PER_METRE * trace.body.ahead
        build = max(math.log(_STATURES_SIGMA / sigma) - (gap / sigma) ** 2 / 2, _WORST_STATURE)
        return looks + build * min(trace.measured / _FULL_EVIDENCE, 1)


@dataclass
class _Case:
    """What is known of one trace."""

    prior: float = _NEWCOMERS
    """Log density of the target at the place where the trace began."""
    stranger: Portrait | None = None
    """Set once it has been seen beside the target."""
    since: float = math.inf
    """From when it has been the likeliest to be the target."""
    rivals: list[tuple[Portrait, float]] = field(default_factory=list)
    """The strangers who were out of sight when it began, each with their log density there."""
    odds: float = -math.inf


class Identity:
    def __init__(self, settings: PersonSettings) -> None:
        self._settings = settings
        self.portrait = Portrait()
        self.trace: Trace | None = None
        self.confidence = 1.0
        self._strangers: list[Portrait] = []
        self._cases: dict[Trace, _Case] = {}
        self._clothes_worth = math.inf
        self._doubted = 0.0

    def clothes(self, look: Array) -> float:
        """How much more like the target's these clothes are than like anyone else's."""
        own = self.portrait.gallery.likeness(look).clothes
        if own <= 0:
            return own
        return own - max([0, *(s.gallery.likeness(look).clothes - 2 for s in self._strangers)])

    def is_stranger(self, trace: Trace) -> bool:
        return trace in self._cases and self._cases[trace].stranger is not None

    def update(
        self, traces: list[Trace], unseen: Whereabouts | None, time: float, dt: float
    ) -> None:
        self._cases = {t: self._cases.get(t) or self._open(t, unseen, time) for t in traces}
        if self.trace not in self._cases:
            self.trace = None
        seen = [trace for trace in traces if trace.seen == time and trace is not self.trace]
        if self.trace is not None and self.trace.seen == time:
            self._check(self.trace, seen, time, dt)
        else:
            self._search(seen, time)

    def _open(self, trace: Trace, unseen: Whereabouts | None, time: float) -> _Case:
        case = _Case()
        if unseen is not None:
            case.prior = unseen.log_density(trace.place, time)
        elif self.trace is not None:
            case.prior = _log_density(self.trace, trace.place, time)
        for stranger in self._strangers:
            if stranger.trace is not None and stranger.trace.seen < time:
                case.rivals.append((stranger, _log_density(stranger.trace, trace.place, time)))
        return case

    def _check(self, trace: Trace, others: list[Trace], time: float, dt: float) -> None:
        """Learn from the target's trace, unless it seems to have jumped to someone else."""
        evidence = self.portrait.evidence(trace)
        self.confidence = _probability(evidence + self._settings.lock_odds)
        settled = time - trace.contested > _SETTLED and not self._doubted
        if evidence < _DOUBT and not settled:
            self._doubted += dt * trace.body.share**2
            if self._doubted > _DOUBT_FOR:
                self.trace, self._doubted = None, 0.0
            return
        self._doubted = 0.0
        if not (settled or evidence > 0) or not self.portrait.learn(trace, time):
            return
        for other in others:
            if other.is_person and math.dist(other.place, trace.place) > _SEEN_APART:
                self._meet(other, time)

    def _meet(self, trace: Trace, time: float) -> None:
        """Learn someone who is certainly not the target."""
        case = self._cases[trace]
        if case.stranger is None:
            case.stranger = Portrait()
            self._strangers = [*self._strangers[1 - _MOST_STRANGERS :], case.stranger]
        learned = case.stranger.learn(trace, time)
        if learned and self.portrait.gallery.likeness(trace.look).clothes > _ALIKE:
            self._clothes_worth = _UNIFORM_WORTH

    def _search(self, traces: list[Trace], time: float) -> None:
        for trace in traces:
            self._cases[trace].odds = self._odds(trace)
        ranked = sorted(traces, key=lambda trace: -self._cases[trace].odds)
        for trace in ranked[1:]:
            self._cases[trace].since = math.inf
        if not ranked:
            return
        case = self._cases[ranked[0]]
        runner_up = self._cases[ranked[1]].odds if len(ranked) > 1 else -math.inf
        if case.odds < self._settings.lock_odds or case.odds - runner_up < 1:
            case.since = math.inf
            return
        case.since = min(case.since, time)
        if time - case.since >= self._settings.lock_after - 1e-3:
            self.trace, self._doubted = ranked[0], 0.0
            self.trace.contested = time
            self._strangers = [s for s in self._strangers if s is not case.stranger]
            self._cases[self.trace] = _Case()

    def _odds(self, trace: Trace) -> float:
        """Log odds that the trace is the target's."""
        case = self._cases[trace]
        evidence = self.portrait.evidence(trace)
        if case.stranger is not None:
            return _WAS_A_STRANGER + evidence - case.stranger.evidence(trace)
        # A newcomer may be dressed like the target too, if anyone is.
        newcomer = _NEWCOMERS + evidence - self.portrait.evidence(trace, self._clothes_worth)
        support = case.prior + evidence
        if not trace.is_person:
            shape = min(max(-trace.human / _FULL_EVIDENCE, 0), 1)
            support += _NO_PERSON * max(shape, 1 - min(trace.watched / _FULL_EVIDENCE, 1))
        if support < newcomer:
            return support - newcomer
        rivals = [density + rival.evidence(trace) for rival, density in case.rivals]
        return support - float(np.logaddexp.reduce([newcomer, *rivals]))


def _log_density(trace: Trace, place: Point, time: float) -> float:
    """Of the person of a trace that has broken off turning up at `place`, per square metre."""
    unseen = time - trace.seen
    variance = (0.3 + 0.5 * unseen) ** 2
    distance = math.dist(trace.expected(trace.seen + min(unseen, 3.0)), place)
    return -(distance**2) / (2 * variance) - math.log(math.tau * variance)


def _probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
