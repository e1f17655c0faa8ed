"""What passes between a follower and its supervisor. Neither can ever block the other."""

import pickle
import select
import socket
from contextlib import suppress
from typing import Any, NamedTuple

from followsim.drivers.devices import BaseState

KIND = socket.SOCK_SEQPACKET
"""Messages arrive whole or not at all, whichever thread sends them and whenever it is killed."""


class Status(NamedTuple):
    at: float
    base_name: str
    base: BaseState
    halt: str | None
    chosen: bool


class Channel:
    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._end = end

    def send(self, message: Any) -> None:
        """Dropped if the other side is gone or not reading; each side has a rule for silence."""
        with suppress(OSError):
            self._end.send(pickle.dumps(message))

    def receive(self, timeout: float) -> Any:
        """The next message, or None after `timeout`. Raises `EOFError` once the peer has left."""
        if not select.select([self._end], [], [], timeout)[0]:
            return None
        try:
            return pickle.loads(self._end.recv(65536))
        except ConnectionResetError:  # It left with messages unread; its own are still queued.
            return self.receive(0)

    def hang_up(self) -> None:
        """Works even where a forked process holds a copy of the socket."""
        with suppress(OSError):
            self._end.shutdown(socket.SHUT_WR)

    def deafen(self) -> None:
        """Behave as if the peer had left."""
        self._end.shutdown(socket.SHUT_RD)

    def close(self) -> None:
        self._end.close()
