"""A controller of your own: it drives straight at the target, whatever lies between."""

from followsim import Command, RobotSpec, Situation, Twist


class Chaser:
    def __init__(self, gain: float = 2.0, turn_gain: float = 2.0):
        self.gain, self.turn_gain = gain, turn_gain

    def reset(self, robot_spec: RobotSpec, seed: int) -> None:
        self.max_speed = robot_spec.max_speed

    def act(self, situation: Situation) -> Command:
        gap = situation.target.distance - situation.band.near
        speed = min(max(self.gain * gap, 0.0), self.max_speed)
        twist = Twist(speed, self.turn_gain * situation.target.bearing)
        return Command(twist, "chasing" if speed else "close enough")
