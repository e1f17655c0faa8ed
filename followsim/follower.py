"""A tracker and a controller, joined: from what the robot sees to what it is asked to do."""

import math
from typing import NamedTuple, Protocol

from followsim.core.geometry import Point, Twist
from followsim.core.interfaces import Choice, Controller, Tracker
from followsim.core.reading import Reading
from followsim.core.situation import Band, Command, Scan, Situation, Source, Target
from followsim.core.specs import RobotSpec
from followsim.core.track import Track
from followsim.perception.ranging import locate


class Decision(NamedTuple):
    command: Command
    track: Track | None = None
    target: Target | None = None


class Policy(Protocol):
    """Whatever commands the robot in a trial: a `Follower`, or a program on the far end of ROS."""

    def reset(self, robot_spec: RobotSpec, band: Band, seed: int) -> None: ...

    def decide(self, reading: Reading, scan: Scan, choice: Choice | None) -> Decision: ...


class Follower:
    def __init__(self, tracker: Tracker, controller: Controller) -> None:
        self.tracker = tracker
        self.controller = controller

    def reset(self, robot_spec: RobotSpec, band: Band, seed: int) -> None:
        self._robot_spec, self._band, self._seed = robot_spec, band, seed
        self._track: Track | None = None

    def decide(self, reading: Reading, scan: Scan, choice: Choice | None) -> Decision:
        frame = reading.frame
        if choice is not None:
            self.tracker.init(choice.frame, choice.box)
            self.controller.reset(self._robot_spec, self._seed)
            self._track, self._frame = Track(choice.box, 1.0, "tracking"), choice.frame
        if self._track is None:
            return Decision(Command(Twist(), "no target"))
        if frame is not self._frame:
            self._track, self._frame = self.tracker.update(frame), frame
        assert frame.camera is not None and frame.stamp is not None
        target = self._target(reading, self._track)
        seen = (frame.camera, self._track, target, scan, self._band)
        situation = Situation(reading.time, frame.stamp, reading.odometry, *seen)
        return Decision(self.controller.act(situation), self._track, target)

    def _target(self, reading: Reading, track: Track) -> Target:
        if track.position is None:
            return self._relative(reading, *locate(reading.frame, track.box))
        return self._relative(reading, track.position, "tracker")

    def _relative(self, reading: Reading, position: Point, source: Source) -> Target:
        ahead, left = reading.odometry.pose.to_base(position)
        ahead -= self._robot_spec.mount.forward
        return Target(position, math.hypot(ahead, left), math.atan2(left, ahead), source)
