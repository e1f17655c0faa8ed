"""Whole objects over a stream socket.

Each is read in one system call. `multiprocessing`'s pipes take the interpreter's lock again for
every few kilobytes, and beside a busy loop a picture then takes longer than a frame to cross.
"""

import pickle
import socket
from typing import Any


def send(end: socket.socket, message: Any) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    end.sendall(len(data).to_bytes(8, "big"))
    end.sendall(data)


def receive(end: socket.socket) -> Any:
    """Raises `EOFError` once the other end has closed."""
    return pickle.loads(_exactly(end, int.from_bytes(_exactly(end, 8), "big")))


def _exactly(end: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := end.recv(size - len(data), socket.MSG_WAITALL)):
            raise EOFError
        data += more
    return data
