"""The controller of Du et al.'s confidence-gated KCF follower.

The paper gives the band, V, and the behaviour: motion starts beyond the band, speed grows with
distance, and an occluder stops the robot. Its equation is lost; v = V D / far is a reconstruction.
"""

from followsim.controllers.settings import BandSettings
from followsim.core.geometry import Twist
from followsim.core.situation import Command, Situation
from followsim.core.specs import RobotSpec


class BandController:
    def __init__(self, settings: BandSettings) -> None:
        self._settings = settings

    def reset(self, robot_spec: RobotSpec, seed: int) -> None:
        self._max_speed = robot_spec.max_speed

    def act(self, situation: Situation) -> Command:
        settings, track, (near, far) = self._settings, situation.track, situation.band
        if track.state != "tracking":
            return Command(Twist(), track.state)
        half_width = situation.camera.width / 2
        turn = -settings.turn_rate * (track.box.centre[0] - half_width) / half_width
        distance = situation.target.distance
        if distance > far:
            speed = min(settings.speed * distance / far, self._max_speed)
            return Command(Twist(speed, turn), "following")
        if distance < near:
            speed = settings.speed * (distance - near) if settings.reverse else 0.0
            return Command(Twist(speed, turn), "too close")
        return Command(Twist(0.0, turn), "in band")
