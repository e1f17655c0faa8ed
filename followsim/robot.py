"""A driver behind the guard: the only way that a command reaches a base."""

from typing import NamedTuple

from followsim.core.geometry import Twist
from followsim.core.interfaces import Driver
from followsim.core.reading import Reading
from followsim.core.situation import Command, Scan
from followsim.guard import Guard, GuardSettings
from followsim.perception.scan import Scanner


class Step(NamedTuple):
    reading: Reading
    scan: Scan
    applied: Command
    """What was sent to the base on the way to this reading, and why."""
    overridden: bool
    """The guard held the robot back for safety."""


class Robot:
    def __init__(self, driver: Driver, guard: GuardSettings | None = None) -> None:
        self.driver = driver
        self._guard_settings = guard or GuardSettings()

    def reset(self, seed: int) -> Step:
        reading = self.driver.reset(seed)
        self._guard = Guard(self._guard_settings, self.driver.robot)
        self._scanner = Scanner(self.driver.robot)
        return self._observe(reading, Command(Twist(), "no target"), overridden=False)

    def step(self, wanted: Command) -> Step:
        applied, overridden = self._guard.check(wanted, self._last.reading, self._last.scan)
        return self._observe(self.driver.step(applied.twist), applied, overridden)

    def close(self) -> None:
        self.driver.close()

    def _observe(self, reading: Reading, applied: Command, overridden: bool) -> Step:
        self._last = Step(reading, self._scanner.update(reading.frame), applied, overridden)
        return self._last
