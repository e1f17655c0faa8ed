"""Footage that is decoded one frame at a time: a video file, or a folder of images."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import av
import cv2
import numpy as np

from followsim.core.errors import InputError
from followsim.core.geometry import Array

_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


class Footage(Protocol):
    @property
    def fps(self) -> float: ...

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Array]:
        """RGB or grey uint8 images."""


def entries(folder: Path) -> list[Path]:
    """What is in `folder` and not hidden, with numbers in names ordered by value."""

    def natural(path: Path) -> list[int | str]:
        parts = re.split(r"(\d+)", path.name.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    try:
        return sorted((path for path in folder.iterdir() if path.name[0] != "."), key=natural)
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None


def image_files(folder: Path) -> list[Path]:
    """The folder's frames. Where images are numbered, one with no number is a stray."""
    images = [path for path in entries(folder) if path.suffix.lower() in _IMAGE_SUFFIXES]
    return [path for path in images if re.search(r"\d", path.stem)] or images


@dataclass(frozen=True)
class Images:
    files: Sequence[Path]
    fps: float

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[Array]:
        size = None
        for path in self.files:
            try:
                image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR)
            except (OSError, cv2.error):
                image = None
            if image is None:
                raise InputError(f"cannot read {path} as an image")
            size = size or image.shape[1::-1]
            if image.shape[1::-1] != size:
                raise InputError(f"{path} is {image.shape[1::-1]} pixels, earlier frames {size}")
            yield image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


class Video:
    def __init__(self, path: Path, fps: float | None) -> None:
        self._path = path
        try:
            with av.open(str(path.absolute())) as container:
                stream = container.streams.video[0]
                self.fps = fps or float(stream.average_rate or stream.guessed_rate or 30)
                packets = container.demux(stream)
                self._count = sum(packet.size > 0 and not packet.is_discard for packet in packets)
        except (av.FFmpegError, IndexError):
            self._count = 0
        if not self._count:
            raise InputError(f"cannot read {path} as a video; is it one, and whole?")

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Array]:
        try:
            with av.open(str(self._path.absolute())) as container:
                for frame in container.decode(video=0):
                    # Phones store an upright video on its side, with a note to turn it.
                    yield np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
        except av.FFmpegError as error:
            raise InputError(f"{self._path} is cut off or damaged: {error.strerror}") from None
