"""The drivers, by name. Each is built from its settings and a `Rig`, and loads on use."""

from typing import NamedTuple

from followsim.core.settings import Option, Table
from followsim.core.specs import RobotSpec, SensorSpec
from followsim.drivers.settings import SimSettings
from followsim.sim.scenario import Scenario


class Rig(NamedTuple):
    """What a driver drives. Those that simulate nothing ignore the scenario."""

    robot: RobotSpec
    sensor: SensorSpec
    scenario: Scenario


DRIVERS = Table(
    "driver",
    {"sim": Option(SimSettings(), "the lock-step simulator", "followsim.drivers.sim:SimDriver")},
)
