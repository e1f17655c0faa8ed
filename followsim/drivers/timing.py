"""Keeping time: pacing by the wall clock, and matching what was measured at different moments."""

import bisect
import threading
import time
from collections import deque
from typing import Any, NamedTuple

from followsim.core.geometry import Odometry, Pose, wrap_angle

_CATCH_UP = 0.1
"""A pacer that is later than this gives the time up, so that it never races for long."""
_COAST = 0.2
"""How far odometry is carried forward from its last measurement."""


class Pacer:
    """Holds a simulation or a recording to the wall clock."""

    def __init__(self) -> None:
        self._offset: float | None = None

    def wait(self, until: float) -> None:
        """Sleep until the paced clock reads `until`. The first call sets that clock."""
        on_time = time.monotonic() - until
        if self._offset is None:
            self._offset = on_time
        self._offset = max(self._offset, on_time - _CATCH_UP)
        time.sleep(max(self._offset - on_time, 0))


class OdometryTrail:
    """The last seconds of odometry, so that a frame gets the pose at its capture time."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, Odometry]] = deque(maxlen=256)

    def add(self, stamp: float, odometry: Odometry) -> None:
        if not self._samples or stamp > self._samples[-1][0]:
            self._samples.append((stamp, odometry))

    def at(self, stamp: float) -> Odometry:
        samples = self._samples.copy()  # Another thread may be adding.
        index = bisect.bisect(samples, stamp, key=lambda sample: sample[0])
        if index == 0:
            return samples[0][1] if samples else Odometry()
        start, (pose, twist) = samples[index - 1]
        if index == len(samples):
            ahead = min(stamp - start, _COAST)
            return Odometry(pose.advanced(twist.v * ahead, twist.w * ahead), twist)
        end, (later, _) = samples[index]
        share = (stamp - start) / (end - start)
        x, y = pose.x + share * (later.x - pose.x), pose.y + share * (later.y - pose.y)
        yaw = wrap_angle(pose.yaw + share * wrap_angle(later.yaw - pose.yaw))
        return Odometry(Pose(x, y, yaw), twist)


class Stamped(NamedTuple):
    stamp: float
    image: Any


class Pairing:
    """Joins colour and depth images by stamp, and keeps only the newest pair."""

    def __init__(self, rate_hz: float) -> None:
        self._tolerance = 0.6 / rate_hz
        self._waiting: dict[str, deque[Stamped]] = {
            stream: deque(maxlen=16) for stream in ("colour", "depth")
        }
        self._pair: tuple[Stamped, Stamped] | None = None
        self._changed = threading.Condition()

    def add(self, stream: str, stamp: float, image: Any) -> None:
        new = Stamped(stamp, image)
        with self._changed:
            self._waiting[stream].append(new)
            others = self._waiting["depth" if stream == "colour" else "colour"]
            match = min(others, key=lambda other: abs(other.stamp - stamp), default=None)
            if match is None or abs(match.stamp - stamp) > self._tolerance:
                return
            self._waiting[stream].clear()
            while others.popleft() is not match:
                pass
            self._pair = (new, match) if stream == "colour" else (match, new)
            self._changed.notify()

    def take(self, timeout: float) -> tuple[Stamped, Stamped] | None:
        """Colour and depth, each pair at most once."""
        with self._changed:
            self._changed.wait_for(lambda: self._pair is not None, timeout)
            pair, self._pair = self._pair, None
            return pair
