"""Follows every body from frame to frame, in the odometry frame. Who is who is decided elsewhere.

A trace ends soon after its body goes out of sight: guessing across a longer gap is how trackers
swap people.
"""

import math
from functools import lru_cache

import numpy as np
from filterpy.kalman import KalmanFilter
from scipy.optimize import linear_sum_assignment

from followsim.core.geometry import Array, Point
from followsim.trackers.person.bodies import Body
from followsim.trackers.person.looks import blend, likeness, no_look

LONGEST_GAP = 0.35
_PLACE_SIGMA, _COVERED_SIGMA, _SPEED_SIGMA = 0.04, 0.12, 1.0
_GUESSED_SIGMA, _GUESSED_SLACK = 0.15, 4.0
"""For a range guessed from colour: its share in error, and how much wider it makes the gate."""
_GATE, _GATE_GROWTH, _NEW_GATE_GROWTH = 0.33, 1.0, 2.5
"""How far a body may be from its prediction, and how fast that grows, in m/s, while unseen."""
_FILTER_PERIOD = 0.06
"""Bystanders are filtered at about 15 Hz, which halves the cost of a crowd."""
_FORBIDDEN = 15.0
"""The cost at which a trace and a body are better left unmatched."""
_COST_SIGMA, _STALENESS, _TENURE = 0.15, 10.0, 2.0
_UNIT = np.eye(2)
_UNLIKE = -5.0
_LOOK_MEMORY, _BUILD_MEMORY = 0.2, 1.0
_MISTAKEN_TOP = 0.15
"""A top this much higher than the stature shows that what was measured was no head."""
_CROWDED = 0.6
SIDES = 12
_WALKED, _WALKING = 0.4, 0.25
_SURE = 0.15
"""Seconds of evidence that make a shape a person's."""


@lru_cache(maxsize=16)
def _motion(milliseconds: int, acceleration: float) -> tuple[Array, Array]:
    dt = milliseconds / 1000
    noise = acceleration**2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
    return np.kron([[1, dt], [0, 1]], np.eye(2)), np.kron(noise, np.eye(2))


class Trace:
    """One body, for as long as it stays in sight."""

    def __init__(self, body: Body, ray: Point, time: float, dt: float, acceleration: float) -> None:
        self.ray = ray
        """The direction in which the camera first saw it."""
        self._acceleration, self._filtered = acceleration, time
        self._kalman = kalman = KalmanFilter(dim_x=4, dim_z=2)
        kalman.x, kalman.H = np.array([*body.place, 0.0, 0.0]), np.eye(2, 4)
        kalman.P = np.diag([_COVERED_SIGMA**2] * 2 + [_SPEED_SIGMA**2] * 2)
        self.born = self.seen = self.contested = time
        """`contested` is when it could last have jumped from one body to another."""
        self.place: Point = body.place
        self.velocity: Point = (0.0, 0.0)
        self.look, self._look_weights = no_look(), np.zeros(len(body.look))
        self.stature = math.nan
        self.watched = self.measured = 0.0
        """Seconds of full view that the look, and that the stature, rest on."""
        self.human = 0.0
        self.side: int | None = None
        """From which of `SIDES` directions it is seen, if its walk shows that; 0 is from behind."""
        self._start: Point | None = None
        self._walked = False
        self._describe(body, dt)

    @property
    def is_person(self) -> bool:
        return self.human > _SURE or (self._walked and self.human > -_SURE)

    def expected(self, time: float) -> Point:
        gap = time - self.seen
        return self.place[0] + gap * self.velocity[0], self.place[1] + gap * self.velocity[1]

    def see(self, body: Body, ray: Point, time: float, dt: float, closely: bool) -> None:
        """`ray` points from the camera to the body. `closely` filters every frame."""
        if time - self.seen > 2.5 * dt or not body.ranged:
            self.contested = time
        young = time - self.born < LONGEST_GAP
        if closely or young or time - self._filtered > _FILTER_PERIOD:
            self._filter(body, ray, time)
        else:
            self.place = self.expected(time)
        self.seen = time
        self._describe(body, dt)

    def _filter(self, body: Body, ray: Point, time: float) -> None:
        kalman = self._kalman
        kalman.F, kalman.Q = _motion(round(1000 * (time - self._filtered)), self._acceleration)
        kalman.predict()
        sigma = _PLACE_SIGMA + _COVERED_SIGMA * (1 - body.share) + 0.002 * body.ahead**2
        noise = _UNIT * sigma**2
        if not body.ranged:
            noise += np.outer(ray, ray) * (_GUESSED_SIGMA * body.ahead) ** 2
        elif not self.body.ranged:
            # The first true range corrects the place; it is no sign of speed.
            kalman.P[:2, :2] += np.outer(ray, ray)
        kalman.update(np.array(body.place), noise)
        x, y, east, north = kalman.x.tolist()
        self.place, self.velocity, self._filtered = (x, y), (east, north), time
        along, across = east * ray[0] + north * ray[1], north * ray[0] - east * ray[1]
        walking = math.hypot(east, north) > _WALKING and self.watched > LONGEST_GAP / 2
        self.side = round(math.atan2(across, along) / math.tau * SIDES) % SIDES if walking else None

    def _describe(self, body: Body, dt: float) -> None:
        self.body = body
        # A sliver is mostly arm, so a full view soon outweighs it.
        weight = dt * max(body.share, 0.05) ** 3
        fading = math.exp(-dt / _LOOK_MEMORY)
        blend(self.look, self._look_weights, body.look, weight, fading)
        self.watched += weight
        self.human = min(max(self.human + dt * body.human, -1.0), 1.0)
        if not math.isnan(body.top):
            if body.top > self.stature + _MISTAKEN_TOP and self.measured < LONGEST_GAP:
                self.measured, self.human = 0.0, max(self.human, 0.0)
            self.measured += weight
            rate = weight / min(self.measured, _BUILD_MEMORY)
            self.stature = (
                body.top if rate >= 1 else self.stature + rate * (body.top - self.stature)
            )
        if body.ranged and body.alone and body.share > 0.85:
            self._start = self._start or self.place
            self._walked |= math.dist(self._start, self.place) > _WALKED


def _direction(start: Point, end: Point) -> Point:
    length = max(math.dist(start, end), 1e-6)
    return (end[0] - start[0]) / length, (end[1] - start[1]) / length


def _mostly_across(ray: Point, first: Point, second: Point) -> float:
    """A distance in which the part along the ray counts for little."""
    x, y = second[0] - first[0], second[1] - first[1]
    return math.hypot((x * ray[0] + y * ray[1]) / _GUESSED_SLACK, y * ray[0] - x * ray[1])


class People:
    def __init__(self, acceleration: float) -> None:
        self._acceleration = acceleration
        self.traces: list[Trace] = []

    def update(
        self, bodies: list[Body], camera: Point, time: float, dt: float, target: Trace | None = None
    ) -> None:
        rays = [_direction(camera, body.place) for body in bodies]
        oldest = time - LONGEST_GAP - min(dt, LONGEST_GAP / 2)
        self.traces = [trace for trace in self.traces if trace.seen >= oldest]
        costs = np.full((len(self.traces), len(bodies)), _FORBIDDEN)
        for row, trace in enumerate(self.traces):
            place, gap = trace.expected(time), time - trace.seen
            new = trace.seen - trace.born < LONGEST_GAP / 2
            gate = _GATE + gap * (_NEW_GATE_GROWTH if new else _GATE_GROWTH)
            near = 0
            for column, body in enumerate(bodies):
                distance = math.dist(place, body.place)
                near += distance < _CROWDED
                if not (body.ranged and trace.body.ranged):
                    distance = _mostly_across(rays[column], place, body.place)
                if distance < gate:
                    alike = likeness(body.look, trace.look[None]).clothes * body.share
                    if alike > _UNLIKE or trace.watched < _SURE:
                        # Where two traces want one body, the one that has it in hand keeps it.
                        habit = (
                            _STALENESS * (gap - dt) - _TENURE * min(trace.watched, 1) * body.share
                        )
                        costs[row, column] = (distance / _COST_SIGMA) ** 2 / 2 - alike + habit
            if near > 1:
                trace.contested = time
        unclaimed = set(range(len(bodies)))
        for row, column in zip(*linear_sum_assignment(np.minimum(costs, _FORBIDDEN)), strict=True):
            if costs[row, column] < _FORBIDDEN:
                trace = self.traces[row]
                trace.see(bodies[column], rays[column], time, dt, closely=trace is target)
                unclaimed.remove(column)
        self.traces += [
            Trace(bodies[k], rays[k], time, dt, self._acceleration) for k in sorted(unclaimed)
        ]
