"""Who attends a run: its operator, and those who watch it live."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from followsim.core.geometry import Box
from followsim.core.interfaces import Choice, Driver, Operator, Watcher
from followsim.core.reading import Reading

_SLOPPINESS = 0.03
"""Spread of a drawn box's place and size, as a share of the person's."""


class ScriptedOperator:
    """Draws a slightly sloppy box round the target on the first frame where it is in view."""

    def __init__(self, seed: int) -> None:
        self._errors = np.random.default_rng([seed, 7]).normal(0, _SLOPPINESS, 4)
        self._chosen = False

    def poll(self, reading: Reading) -> Choice | None:
        if self._chosen or reading.truth is None or reading.truth.view.visibility[0] < 0.5:
            return None
        self._chosen = True
        true = Box(*reading.truth.view.boxes[0])
        size = np.array([true.w, true.h])
        box = Box.around(*(true.centre + self._errors[:2] * size), *((1 + self._errors[2:]) * size))
        height, width = reading.frame.rgb.shape[:2]
        return Choice(reading.frame, box.clipped(width, height))


class Attendance(NamedTuple):
    operator: Operator
    watchers: tuple[Watcher, ...] = ()


@contextmanager
def attend(
    driver: Driver, seed: int, folder: Path, *, console: bool, record: bool
) -> Iterator[Attendance]:
    """Entered after the driver's reset, and left before it is closed."""
    yield Attendance(ScriptedOperator(seed))
