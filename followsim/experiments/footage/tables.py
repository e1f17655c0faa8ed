"""Reads box files and attribute files as people save them, and writes boxes in OTB's format.

OTB's files count pixels from 1. In memory, boxes count from 0.
"""

import re
from pathlib import Path

import numpy as np

from followsim.core.errors import InputError
from followsim.core.geometry import Array
from followsim.experiments.files import write_text

_ORIGIN = np.array([1.0, 1.0, 0.0, 0.0])
_COLUMNS = {"x": 0, "left": 0, "y": 1, "top": 1, "w": 2, "width": 2, "h": 3, "height": 3}
_CORNER_COLUMNS = {"x2", "y2", "xmax", "ymax", "right", "bottom"}
_SEPARATORS = r"[,;|\s]+"
OTB_ATTRIBUTES = Path(__file__).with_name("otb_attributes.csv")
"""The tags that Wu, Lim and Yang (TPAMI 2015) gave their 100 targets."""


def _lines(path: Path) -> list[tuple[int, str]]:
    """The numbered lines that hold something, without quotes."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    lines = (re.sub(r"[\"']", "", line).strip().strip(",;| \t") for line in text.splitlines())
    return [(n, line) for n, line in enumerate(lines, 1) if line and not line.startswith("#")]


def _numbers(line: str) -> list[float] | None:
    fields = re.split(r"[;|\s]+", line)
    # A comma is a decimal mark only where something else already parts four numbers.
    if len(fields) != 4 or any(field.strip(",") != field for field in fields):
        fields = re.split(_SEPARATORS, line)
    try:
        return [float(field.replace(",", ".").replace("\u2212", "-")) for field in fields]
    except ValueError:
        return None


def read_boxes(path: Path) -> Array:
    """(N, 4) boxes. A row of NaN, or with no size, marks a frame where the target is absent."""
    rows: list[list[float]] = []
    order = [0, 1, 2, 3]
    for number, line in _lines(path):
        values = _numbers(line)
        words = re.split(_SEPARATORS, line.lower())
        # A line that is mostly numbers is a damaged row, not a title.
        wordy = sum(bool(re.fullmatch(r"[-+.\d]+", word)) for word in words) < 3
        if values is None and not rows and wordy:
            if _CORNER_COLUMNS & set(words):
                raise InputError(f"{path}, line {number}: {line!r} names corners; give x, y, w, h")
            places = [_COLUMNS.get(word, -1) for word in words]
            order = np.argsort(places).tolist() if sorted(places) == [0, 1, 2, 3] else order
        elif values is None or len(values) != 4 or np.isinf(values).any():
            raise InputError(f"{path}, line {number}: expected x, y, w, h, got {line[:60]!r}")
        else:
            rows.append([values[column] for column in order])
    return np.array(rows).reshape(-1, 4) - _ORIGIN


def write_boxes(path: Path, boxes: Array) -> None:
    rows = np.reshape(boxes, (-1, 4)) + _ORIGIN
    write_text(path, "".join(",".join(f"{value:.2f}" for value in row) + "\n" for row in rows))


def read_attributes(path: Path) -> dict[str, tuple[str, ...]]:
    """Upper-case tags by lower-case target name, from lines such as `Jogging-1,OCC DEF`."""
    rows = (re.split(r"[,;\t]", line, maxsplit=1) for _, line in _lines(path))
    return {
        name.strip().lower(): tuple(re.findall(r"[^,;\s]+", " ".join(tags).upper()))
        for name, *tags in rows
    }
