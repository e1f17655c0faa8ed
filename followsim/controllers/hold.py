"""Stands still: the baseline that every follower must beat."""

from followsim.core.geometry import Twist
from followsim.core.settings import Settings
from followsim.core.situation import Command, Situation
from followsim.core.specs import RobotSpec


class HoldController:
    def __init__(self, settings: Settings) -> None:
        pass

    def reset(self, robot_spec: RobotSpec, seed: int) -> None:
        pass

    def act(self, situation: Situation) -> Command:
        return Command(Twist(), "holding")
