"""Any base that takes velocity commands and publishes odometry."""

import hashlib
import math
import socket
import threading
from contextlib import ExitStack, closing
from typing import Any

from followsim.core.errors import DriverFault
from followsim.core.geometry import Twist
from followsim.core.specs import RobotSpec
from followsim.drivers.devices import BaseState, halt
from followsim.drivers.ros import messages
from followsim.drivers.ros.node import await_topics, capture_time, open_node
from followsim.drivers.settings import LiveSettings, Topics

_BUTTON_TYPES = [f"std_msgs/msg/{name}" for name in ("Bool", "Int16", "Int32", "Int8", "UInt8")]


class RosCommands:
    """A node that publishes on the command topic."""

    def __init__(self, settings: LiveSettings, role: str) -> None:
        self._settings, self.node = settings, open_node(settings.base, role)
        kind = messages.command_type(settings.stamped)
        self._publish = self.node.advertise(settings.topics.command, kind)
        self._sending = threading.RLock()
        self._driving = self._shut_down = False
        self.node.before_shutdown(self._leave)

    def check(self) -> None:
        if self._shut_down:
            raise DriverFault(f"{self._settings.topics.command}: its ROS node was shut down")

    def drive(self, twist: Twist) -> None:
        fields = messages.twist_fields(twist)
        if self._settings.stamped:
            header = messages.header(self.node.now(), self._settings.base_frame)
            fields = header | {"twist": fields}
        with self._sending:
            self.check()
            self._driving = True
            self._publish(fields)

    def close(self) -> None:
        self._driving = False
        self.node.close()

    def _leave(self) -> None:
        """The last chance to stop the base: after this, commands would vanish without an error."""
        with self._sending:
            if self._driving:
                halt(self)
            self._shut_down = True


class RosBase:
    def __init__(self, settings: LiveSettings, robot: RobotSpec) -> None:
        topics = settings.topics
        self.name = topics.command
        self._has_button = self._pressed = self._down = False
        self._heard = threading.Event()
        with ExitStack() as held:
            self._commands = held.enter_context(closing(RosCommands(settings, "supervisor")))
            self._node = node = self._commands.node
            held.enter_context(_lock(node.network, topics.command))
            wanted = {topics.odometry: [messages.ODOMETRY]}
            if topics.emergency != Topics().emergency:  # One that the user named has to be there.
                wanted[topics.emergency] = _BUTTON_TYPES
            await_topics(node, wanted, settings.connect_timeout)
            node.subscribe(topics.odometry, messages.ODOMETRY, self._on_odometry)
            if not self._heard.wait(settings.connect_timeout):
                raise DriverFault(f"{topics.odometry}: no odometry arrives")
            leaving = threading.Event()
            finder = threading.Thread(
                target=self._find_button, args=(topics.emergency, leaving), daemon=True
            )
            finder.start()
            held.callback(finder.join, 1)
            held.callback(leaving.set)
            self._held = held.pop_all()

    def read(self) -> BaseState:
        self._commands.check()
        # A press is reported once even if it ended between two reads.
        pressed, self._pressed = self._pressed, self._down
        blocked = "emergency button" if pressed else None
        return self._state._replace(blocked=blocked, has_button=self._has_button)

    def drive(self, twist: Twist) -> None:
        self._commands.drive(twist)

    def close(self) -> None:
        self._held.close()

    def _find_button(self, topic: str, leaving: threading.Event) -> None:
        """Its type differs between bases, and its node may start, or be discovered, late."""
        while (kind := self._node.published().get(topic, "")) not in _BUTTON_TYPES:
            if leaving.wait(0.5):
                return
        self._node.subscribe(topic, kind, self._on_button)
        self._has_button = True

    def _on_odometry(self, message: Any) -> None:
        stamp, odometry = messages.stamp_of(message), messages.read_odometry(message)
        if math.isfinite(sum(odometry.pose) + sum(odometry.twist)):
            self._state = BaseState(capture_time(self._node, stamp), odometry)
            self._heard.set()

    def _on_button(self, message: Any) -> None:
        self._down = message.data > 0
        self._pressed |= self._down


def _lock(network: str, topic: str) -> socket.socket:
    """An abstract socket's name has one holder, and is released however that holder dies."""
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind("\0followsim " + hashlib.sha1(f"{network} {topic}".encode()).hexdigest())
    except OSError:
        holder.close()
        raise DriverFault(f"{topic} is locked; end the other run that drives this base") from None
    return holder
