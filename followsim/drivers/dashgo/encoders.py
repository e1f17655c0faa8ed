"""Odometry from two 16-bit counters."""

import math
from collections import deque
from collections.abc import Sequence

from followsim.core.geometry import Odometry, Pose, Twist
from followsim.core.specs import RobotSpec
from followsim.drivers.dashgo.protocols import BadReply

_SPEED_WINDOW = 0.12
"""Speeds are averaged over this long, which hides the jitter of the serial line."""
_SLACK = 0.1
"""Metres that a wheel may seem to have rolled beyond what its top speed allows."""


def ticks_per_metre(robot: RobotSpec) -> float:
    return robot.ticks_per_turn / (math.pi * robot.wheel_diameter)


class Encoders:
    def __init__(self, robot: RobotSpec) -> None:
        self._scale, self._track = ticks_per_metre(robot), robot.track
        # Generous, since the base may be pushed by hand.
        self._top_speed = max(2.0, 2 * robot.max_speed)
        self._pose = Pose()
        self._counts: Sequence[int] | None = None
        self._totals: deque[tuple[float, float, float]] = deque()

    def update(self, counts: Sequence[int], now: float) -> Odometry:
        """A count that no wheel could have reached is a fault, and leaves the pose as it was."""
        if self._counts is None:
            self._counts, self._totals = counts, deque([(now, 0.0, 0.0)])
        steps = zip(counts, self._counts, strict=True)
        left, right = (((new - old + 32768) % 65536 - 32768) / self._scale for new, old in steps)
        then, driven, turned = self._totals[-1]
        if max(abs(left), abs(right)) > self._top_speed * (now - then) + _SLACK:
            self._counts = None
            raise BadReply("the encoder counts jumped")
        distance, turn = (left + right) / 2, (right - left) / self._track
        self._counts, self._pose = counts, self._pose.advanced(distance, turn)
        self._totals.append((now, driven + distance, turned + turn))
        while len(self._totals) > 2 and now - self._totals[1][0] >= _SPEED_WINDOW:
            self._totals.popleft()
        ends = zip(self._totals[-1], self._totals[0], strict=True)
        elapsed, distance, turn = (last - first for last, first in ends)
        twist = Twist(distance / elapsed, turn / elapsed) if elapsed else Twist()
        return Odometry(self._pose, twist)
