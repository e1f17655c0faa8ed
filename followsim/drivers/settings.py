"""Settings that every driver has."""

from typing import ClassVar

from followsim.core.settings import Positive, Settings


class DriverSettings(Settings):
    simulated: ClassVar[bool] = False
    """It plays a scenario and reports the truth."""
    real_time: ClassVar[bool] = True
    """It runs against the wall clock or owns devices, so sweeps refuse it."""

    speed_cap: Positive | None = None
    """Holds the base below its own top speed."""


class SimSettings(DriverSettings):
    simulated: ClassVar[bool] = True
    real_time: ClassVar[bool] = False
