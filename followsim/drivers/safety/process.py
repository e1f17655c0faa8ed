"""The supervisor's process. It prints nothing, since a blocked terminal would block it too."""

import os
import signal
import socket
import sys
import time
from contextlib import closing, suppress

from followsim.core.errors import DriverFault
from followsim.core.geometry import Twist
from followsim.drivers.devices import Base, BaseState, halt, open_base
from followsim.drivers.safety.channel import KIND, Channel, Status
from followsim.drivers.safety.interlock import Interlock

_TICK = 0.01
"""The rules are checked at least this often."""
_CYCLE = 1 / 30
"""The base is read, and its command repeated, this often."""
_FAULT_PATIENCE = 1.0
"""A base that has been at fault for this long ends the run."""
_STOP_REPEAT = 1.0
"""Zero is repeated for this long; then a ROS base is left to its joystick."""


class Supervision:
    def __init__(self, channel: Channel, base: Base, interlock: Interlock) -> None:
        self._channel, self._base, self._interlock = channel, base, interlock
        self._sent = Twist()
        self._healthy = time.monotonic()
        self._read = self._armed = -float("inf")

    def run(self) -> None:
        """Until the follower leaves, a signal comes or the base fails; then stop the base."""
        try:
            while True:
                self._turn()
        finally:
            if time.monotonic() - self._armed < _STOP_REPEAT + _FAULT_PATIENCE:
                halt(self._base)

    def _turn(self) -> None:
        due = time.monotonic() - self._read >= _CYCLE
        try:
            if due:
                self._read = time.monotonic()
                self._interlock.base = self._base.read()
            self._obey(repeat=due)
            if due:
                self._healthy = time.monotonic()
        except DriverFault as fault:
            self._survive(fault)
            due = True
        if due:
            rules = self._interlock
            status = Status(time.monotonic(), self._base.name, rules.base, rules.halt, rules.chosen)
            self._channel.send(status)
        self._listen(min(_TICK, max(self._read + _CYCLE - time.monotonic(), 0)))

    def _listen(self, timeout: float) -> None:
        while (message := self._channel.receive(timeout)) is not None:
            self._interlock.receive(message, time.monotonic())
            timeout = 0

    def _obey(self, repeat: bool) -> None:
        self._listen(0)
        now = time.monotonic()
        twist = self._interlock.command(now)
        if not self._interlock.halt:
            self._armed = now
        if twist != self._sent or (repeat and now - self._armed < _STOP_REPEAT):
            self._base.drive(twist)
            self._sent = twist

    def _survive(self, fault: DriverFault) -> None:
        """One bad reply stops the base until a new Start; a run of them ends the run."""
        last = self._interlock.base
        self._interlock.base = BaseState(last.stamp, last.odometry, blocked=str(fault))
        with suppress(DriverFault):
            self._base.drive(self._interlock.command(time.monotonic()))
        if time.monotonic() - self._healthy > _FAULT_PATIENCE:
            raise fault


def main() -> None:
    channel = Channel(socket.socket(socket.AF_UNIX, KIND, fileno=sys.stdin.fileno()))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        # Leaving by way of the channel lets an exchange with the base finish first.
        signal.signal(number, lambda *_: channel.deafen())
    with suppress(PermissionError):
        os.nice(-10)
    try:
        settings, robot = channel.receive(timeout=60)
        with closing(open_base(settings, robot)) as base:
            Supervision(channel, base, Interlock(robot, settings.lost_timeout)).run()
    except DriverFault as fault:
        channel.send(fault)
    except EOFError:
        channel.send(DriverFault("the supervisor was told to leave, and stopped the base"))


if __name__ == "__main__":
    main()
