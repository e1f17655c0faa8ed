"""Which trace is the target's.

While the target is in sight, it and everyone seen beside it are learned. Once it is gone, each
trace is weighed three ways: as the target, as one of those known strangers, and as a newcomer.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from followsim.core.geometry import Point
from followsim.trackers.person.people import Trace
from followsim.trackers.person.portrait import FULL_EVIDENCE, Portrait
from followsim.trackers.person.settings import PersonSettings
from followsim.trackers.person.whereabouts import Expectation, Whereabouts

_NEWCOMERS, _NEWCOMERS_PER_PERSON, _BUSTLE_MEMORY = 0.02, 0.015, 5.0
"""Density, per square metre, of someone unknown turning up. It grows with the people about."""
_ALIKE, _UNIFORM_WORTH = 3.0, 2.5
"""Once a stranger's clothes are this like the target's, a match in clothes is worth only this."""
_SEEN_APART = 0.6
_WAS_A_STRANGER = -5.0
_NO_PERSON = -5.0
_MOST_STRANGERS = 24
_SETTLED = 1.0
"""After this long without a chance of a swap, a trace is believed over its looks."""
_DOUBT, _DOUBT_FOR = -3.5, 0.3
_SLIVER, _SLIVER_FOR = 0.33, 0.3
_BEST_MOTION = 1.0
_STOOPING = -2.5
"""Stature alone never breaks a lock."""
_RANGE_SLIPS = (-0.2, 0.0, 0.2)
_NO_EXPECTATION = Expectation(math.log(_NEWCOMERS))
_ANYWHERE, _ANYWHERE_AFTER = -6.0, 4.0
"""The least log density of the target anywhere, once it has been unseen for this long."""
_VELOCITY_SIGMA, _VELOCITIES_AREA, _VELOCITY_KNOWN_AFTER, _TURNED = 0.3, 7.0, 0.3, 0.35
_FIGURE_ONLY, _FIGURE_PROVEN = -1.5, 0.6
"""A figure in colour was picked for its likeness, which counts for less until it has lasted."""


@dataclass
class _Case:
    """What is known of one trace."""

    prior: Expectation = _NO_EXPECTATION
    """Of the target, at the place where the trace began."""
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
        self.suspect: Trace | None = None
        """While the target is unseen, whoever is more likely than not to be it."""
        self.confidence = 1.0
        self._strangers: list[Portrait] = []
        self._cases: dict[Trace, _Case] = {}
        self._clothes_worth, self._bustle = math.inf, 0.0
        self._doubted = self._seen = 0.0

    def update(
        self, traces: list[Trace], unseen: Whereabouts | None, time: float, dt: float
    ) -> None:
        self._cases = {t: self._cases.get(t) or self._open(t, unseen, time) for t in traces}
        self.suspect = None
        if self.trace not in self._cases:
            self.trace = None
        seen = [trace for trace in traces if trace.seen == time and trace is not self.trace]
        self._bustle += min(dt / _BUSTLE_MEMORY, 1) * (
            sum(t.is_person for t in seen) - self._bustle
        )
        in_hand = self.trace is not None and self.trace.seen == time
        if self.trace is not None and in_hand:
            self._seen = time if self.trace.body.share > _SLIVER else self._seen
            self._check(self.trace, seen, time, dt)
        # What stays a sliver may be the edge of whatever hides the target.
        if not in_hand or time - self._seen > _SLIVER_FOR:
            self._search(seen, time)

    def relevel(self, tilt: float, lift: float) -> None:
        """Keep every stature in step with a change in the measured mount."""
        for portrait in (self.portrait, *self._strangers):
            portrait.relevel(tilt, lift)
        for trace in self._cases:
            trace.stature += lift - tilt * trace.body.ahead

    def _open(self, trace: Trace, unseen: Whereabouts | None, time: float) -> _Case:
        case = _Case()
        if unseen is not None:
            # A range guessed from colour may be well off, so the kindest one counts.
            place, offset = np.array(trace.place), np.array(trace.ray) * trace.body.ahead
            slips = (0,) if trace.body.ranged else _RANGE_SLIPS
            case.prior = max(unseen.expect(tuple(place + slip * offset), time) for slip in slips)
        elif self.trace is not None:
            case.prior = Expectation(_log_density(self.trace, trace.place, time))
        for stranger in self._strangers:
            if stranger.trace is not None and stranger.trace.seen < time:
                case.rivals.append((stranger, _log_density(stranger.trace, trace.place, time)))
        return case

    def _check(self, trace: Trace, others: list[Trace], time: float, dt: float) -> None:
        """Learn from the target's trace, unless it seems to have jumped to someone else."""
        build = max(self.portrait.build_evidence(trace), _STOOPING)
        evidence = self.portrait.looks_evidence(trace) + build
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
            self._cases[trace].odds = self._odds(trace, time - self._seen > _ANYWHERE_AFTER)
        ranked = sorted(traces, key=lambda trace: -self._cases[trace].odds)
        for trace in ranked[1:]:
            self._cases[trace].since = math.inf
        if not ranked:
            return
        case = self._cases[ranked[0]]
        self.suspect = ranked[0] if case.odds > 0 else None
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

    def _odds(self, trace: Trace, long_gone: bool) -> float:
        """Log odds that the trace is the target's."""
        case = self._cases[trace]
        looks = self.portrait.looks_evidence(trace)
        evidence = looks + self.portrait.build_evidence(trace)
        if case.stranger is not None:
            return _WAS_A_STRANGER + evidence - case.stranger.evidence(trace)
        # A newcomer may be dressed like the target too, if anyone is.
        newcomer = math.log(_NEWCOMERS + _NEWCOMERS_PER_PERSON * self._bustle)
        if self._clothes_worth < math.inf:
            newcomer += looks - self.portrait.looks_evidence(trace, self._clothes_worth)
        prior = max(case.prior.log_density, _ANYWHERE if long_gone else -math.inf)
        # Being just where the target should be never makes up for looking like someone else.
        motion = min(prior + _stride_evidence(trace, case.prior), _BEST_MOTION)
        support = motion + evidence + self.portrait.objection(trace)
        if not trace.body.ranged:
            support += _FIGURE_ONLY * max(1 - trace.watched / _FIGURE_PROVEN, 0)
        elif not trace.is_person:
            shape = min(max(-trace.human / FULL_EVIDENCE, 0), 1)
            support += _NO_PERSON * max(shape, 1 - min(trace.watched / FULL_EVIDENCE, 1))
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


def _stride_evidence(trace: Trace, expected: Expectation) -> float:
    """Log likelihood ratio of a young trace's velocity; the target may always have turned."""
    age = trace.seen - trace.born
    if trace.watched < _VELOCITY_KNOWN_AFTER or age > 1.5 or expected.velocity_variance == math.inf:
        return 0.0
    variance = _VELOCITY_SIGMA**2 + expected.velocity_variance
    density = math.exp(-(math.dist(trace.velocity, expected.velocity) ** 2) / (2 * variance))
    return math.log(_TURNED + (1 - _TURNED) * _VELOCITIES_AREA * density / (math.tau * variance))


def _probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
