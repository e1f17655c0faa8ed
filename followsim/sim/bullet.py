"""Private PyBullet clients, without PyBullet's banners."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


with _silenced_stderr():
    import pybullet
    from pybullet_utils.bullet_client import BulletClient


def connect() -> Any:
    """A headless client of its own. With any `options`, even empty, PyBullet prints them."""
    return BulletClient(pybullet.DIRECT, options=None)
