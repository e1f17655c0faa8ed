"""A bag as a driver. Commands go nowhere, so it compares trackers and not controllers."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from followsim.core.errors import DriverFault, FollowsimError, InputError
from followsim.core.frame import Frame
from followsim.core.geometry import Box, Twist
from followsim.core.interfaces import Choice
from followsim.core.reading import Course, Reading
from followsim.core.situation import Band
from followsim.drivers import Rig
from followsim.drivers.bags import notes
from followsim.drivers.devices import require
from followsim.drivers.ros import messages
from followsim.drivers.ros.node import check_topic
from followsim.drivers.settings import ReplaySettings, Topics
from followsim.drivers.timing import OdometryTrail, Pairing

_REPAIR = "if its recording was cut off, `mcap recover` or `rosbag reindex` saves what is there"


class Entry(NamedTuple):
    reading: Reading
    choice: Choice | None = None


class ReplayDriver:
    """It is its own operator: `poll` gives the recorded choices, or `box` on the first frame."""

    def __init__(self, settings: ReplaySettings, rig: Rig) -> None:
        self._settings, self._rig, self._path = settings, rig, Path(settings.bag).expanduser()
        if not settings.bag or not self._path.exists():
            raise InputError(f"driver.bag: no bag at {settings.bag!r}")
        self.robot = rig.robot.capped(settings.speed_cap)
        self.course = Course(band=Band(*rig.scenario.band))
        self._open = ExitStack()

    def reset(self, seed: int) -> Reading:
        self.close()
        with self._reading_the_bag():
            typesys = require("rosbags.typesys")
            store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
            reader = require("rosbags.highlevel").AnyReader([self._path], default_typestore=store)
            self._reader = self._open.enter_context(reader)
            self._kinds = {end.topic: end.msgtype for end in self._reader.connections}
            self.has_choices = bool(self._settings.box) or notes.CHOSEN + notes.FRAME in self._kinds
            self._entries = self._recorded() if notes.COURSE in self._kinds else self._foreign()
            self._next = next(self._entries, None)
        if self._next is None:
            raise DriverFault(f"{self._path} has no colour, depth and camera info that pair up")
        reading = self.step(Twist())
        if self._settings.box:
            height, width = reading.frame.rgb.shape[:2]
            box = Box(*self._settings.box).clipped(width, height)
            if min(box.w, box.h) < 4:
                raise InputError(f"driver.box lies outside the {width}x{height} image")
            self._choice: Choice | None = Choice(reading.frame, box)
        return reading

    def step(self, twist: Twist) -> Reading:
        if self._next is not None:
            self._reading, choice = self._next
            self._choice = None if self._settings.box else choice
            with self._reading_the_bag():
                self._next = next(self._entries, None)
        return replace(self._reading, done=self._next is None)

    def poll(self, reading: Reading) -> Choice | None:
        choice, self._choice = self._choice, None
        return choice

    def close(self) -> None:
        self._open.close()

    @contextmanager
    def _reading_the_bag(self) -> Iterator[None]:
        try:
            yield
        except FollowsimError:
            raise
        except Exception as error:  # A damaged file surfaces as any of a dozen decoders' errors.
            raise DriverFault(f"cannot read {self._path}: {error} ({_REPAIR})") from None

    def _messages(self, topics: Any) -> Iterator[tuple[str, Any]]:
        ends = [end for end in self._reader.connections if end.topic in topics]
        for end, _, data in self._reader.messages(ends):
            yield end.topic, self._reader.deserialize(data, end.msgtype)

    def _recorded(self) -> Iterator[Entry]:
        """One of followsim's own bags, turn by turn as it was recorded."""
        last: dict[str, Any] = {}
        choice = None
        ours = [topic for topic in self._kinds if topic.startswith("/followsim/")]
        for topic, message in self._messages(ours):
            if self._kinds[topic] != notes.STRING:
                last[topic] = message
                continue
            note = json.loads(message.data)
            if topic == notes.COURSE:
                self.course = notes.read_course(note)
            elif topic == notes.STEP:
                yield Entry(notes.read_step(note, last[notes.CAMERA]), choice)
                choice = None
            elif topic.endswith(notes.FRAME):
                prefix = topic.removesuffix(notes.FRAME)
                rgb = messages.read_colour(last[prefix + notes.COLOUR])
                depth = messages.read_depth(last[prefix + notes.DEPTH])
                last[prefix] = Frame(rgb, depth, **notes.read_frame(note))
            elif note["event"] == "choose":
                frame = last[notes.CAMERA if note["newest"] else notes.CHOSEN]
                choice = Choice(frame, Box(*note["box"]))

    def _foreign(self) -> Iterator[Entry]:
        """Any other bag, one pair of images at a time."""
        topics, sensor = self._settings.topics, self._rig.sensor
        images = [messages.IMAGE, messages.COMPRESSED]
        wanted = {topics.colour: images, topics.depth: images}
        wanted[topics.camera_info] = [messages.CAMERA_INFO]
        if topics.odometry in self._kinds or topics.odometry != Topics().odometry:
            wanted[topics.odometry] = [messages.ODOMETRY]
        for topic, kinds in wanted.items():
            check_topic(topic, kinds, self._kinds, f"{self._path} has no")
        info = next(self._messages([topics.camera_info]), None)
        if info is None:
            return
        camera = messages.read_camera(info[1], sensor, self.robot.mount)
        pairing, trail = Pairing(sensor.rate_hz), OdometryTrail()
        origin, last = None, -1.0
        for topic, message in self._messages(wanted.keys() - {topics.camera_info}):
            stamp = messages.stamp_of(message)
            if topic == topics.odometry:
                trail.add(stamp, messages.read_odometry(message))
                continue
            pairing.add("colour" if topic == topics.colour else "depth", stamp, message)
            if (pair := pairing.take(0)) is None or pair[0].stamp <= last:
                continue
            last, depth_stamp = pair[0].stamp, pair[1].stamp
            origin = last if origin is None else origin
            frame = messages.read_frame(pair, camera, (topics.colour, topics.depth))
            odometry, now = trail.at(last), last - origin
            frame = replace(frame, odometry=odometry, stamp=now, depth_stamp=depth_stamp - origin)
            yield Entry(Reading(now, frame, odometry))
