"""What the console knows and does, apart from the web: it is a run's watcher and its operator."""

import math
import queue
import time
from collections import deque
from typing import Any

from followsim.core.interfaces import Choice, Moment
from followsim.core.reading import Reading
from followsim.core.situation import Band
from followsim.drivers.safety.supervisor import Supervisor

_TREND = 1.0
"""Seconds over which the distance must have grown for the person to be outrunning the base."""
_GROWTH = 0.05


class Desk:
    """Without a supervisor there is no Start or Stop; without `choosing` it only shows."""

    def __init__(self, band: Band, supervisor: Supervisor | None, choosing: bool) -> None:
        self.supervisor, self.choosing, self._band = supervisor, choosing, band
        self.moment: Moment | None = None
        self._choices: queue.SimpleQueue[Choice] = queue.SimpleQueue()
        self._distances: deque[tuple[float, float]] = deque(maxlen=120)
        self._outrun = False

    def add(self, moment: Moment) -> None:
        now, target, track = moment.reading.time, moment.target, moment.track
        if target and track and track.state == "tracking" and not moment.reading.halt:
            self._distances.append((now, target.distance))
            while now - self._distances[0][0] > _TREND:
                self._distances.popleft()
            growing = target.distance - self._distances[0][1] > _GROWTH
            self._outrun = growing and target.distance > self._band.far
        else:
            self._distances.clear()
            self._outrun = False
        self.moment = moment

    def poll(self, reading: Reading) -> Choice | None:
        return None if self._choices.empty() else self._choices.get()

    def choose(self, choice: Choice) -> None:
        self._choices.put(choice)

    def state(self) -> dict[str, Any]:
        """What the page shows. The halt is the supervisor's own word, even if the loop has hung."""
        at, moment = time.monotonic(), self.moment
        state: dict[str, Any] = {"at": at, "choosing": self.choosing, "outrun": self._outrun}
        if moment:
            state["reason"] = moment.reading.halt or moment.applied.reason
            state["speed"] = moment.reading.odometry.twist.v
            state["track"] = moment.track and moment.track.state
            if moment.target and math.isfinite(moment.target.distance):
                state["distance"] = moment.target.distance
        if self.supervisor:
            status = self.supervisor.status
            state |= {"armed": not status.halt, "chosen": status.chosen}
            state["battery"] = status.base.battery_volts
            state["reason"] = status.halt or state.get("reason")
        return state
