"""Finds the targets to track under a path, by the rules of the Object Tracking Benchmark."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from followsim.core.errors import InputError
from followsim.core.geometry import Array, Box
from followsim.experiments.footage.frames import Footage, Images, Video, entries, image_files
from followsim.experiments.footage.scores import present
from followsim.experiments.footage.tables import read_boxes

_TRUTH_NAME = re.compile(r"groundtruth(?:_rect)?(?:\.(\d+))?\.(?:txt|csv)", re.IGNORECASE)
_SCORED_FRAMES = {
    "david": (300, 770),
    "diving": (1, 215),
    "football1": (1, 74),
    "freeman3": (1, 460),
    "freeman4": (1, 283),
    "tiger1": (6, 354),
}
"""OTB sequences with more images than are scored: the first and last that are, from 1."""


@dataclass(frozen=True, eq=False)
class Clip:
    """One target in one piece of footage."""

    name: str
    footage: Footage
    start: Box
    truth: Array | None


def find_clips(
    path: Path, box: Box | None = None, truth: Path | None = None, fps: float | None = None
) -> list[Clip]:
    """The targets of a video, an image folder, an OTB sequence or a folder of sequences."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_file():
        rows = read_boxes(truth) if truth else None
        return [_clip(path.stem, Video(path, fps), rows, box, truth or path)]
    folders = [path]
    if not _truth_files(path):
        folders = [sub for sub in entries(path) if sub.is_dir() and _is_sequence(sub)] or folders
    if len(folders) > 1 and (box or truth):
        raise InputError(f"box= and truth= are for one sequence; {path} holds {len(folders)}")
    clips = [clip for folder in folders for clip in _clips_of(folder, box, truth, fps or 30.0)]
    if len(clips) > 1 and box:
        raise InputError(f"box= is for one target; {path} has true boxes for {len(clips)}")
    return clips


def _truth_files(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if _TRUTH_NAME.fullmatch(path.name)]


def _image_folder(folder: Path) -> Path:
    return next((p for p in entries(folder) if p.name.lower() == "img" and p.is_dir()), folder)


def _is_sequence(folder: Path) -> bool:
    return bool(_truth_files(folder)) or _image_folder(folder) != folder


def _clips_of(folder: Path, box: Box | None, truth: Path | None, fps: float) -> list[Clip]:
    name, files = folder.resolve().name, image_files(_image_folder(folder))
    if not files:
        raise InputError(f"{folder} holds no images, no img folder with images, and no sequences")
    sources = [truth] if truth else _truth_files(folder)
    if not sources:
        return [_clip(name, Images(files, fps), None, box, folder)]
    targets = [(source, read_boxes(source)) for source in sources]
    # OTB's Human4 has an empty file beside the real one.
    targets = [(source, rows) for source, rows in targets if len(rows)] or targets[:1]
    clips = []
    for number, (source, rows) in enumerate(targets, 1):
        scored, rows = _scored_part(name, files, rows)
        label = f"{name}-{number}" if len(targets) > 1 else name
        clips.append(_clip(label, Images(scored, fps), rows, box, source))
    return clips


def _scored_part(name: str, files: list[Path], rows: Array) -> tuple[list[Path], Array]:
    first, last = _SCORED_FRAMES.get(name.lower(), (1, len(files)))
    if len(files) >= last and len(rows) in (last, last - first + 1):
        return files[first - 1 : last], rows[first - 1 - last :]
    return files, rows


def _clip(name: str, footage: Footage, rows: Array | None, box: Box | None, source: Path) -> Clip:
    if rows is not None:
        if len(rows) != len(footage):
            raise InputError(f"{source} has {len(rows)} rows of boxes for {len(footage)} frames")
        if not present(rows)[0]:
            raise InputError(f"{source}: the first row must hold the target's box")
        box = box or Box(*np.asarray(rows[0]).tolist())
    if box is None:
        raise InputError(f"{source} has no true boxes; say where the target starts: box=[x,y,w,h]")
    return Clip(name, footage, box, rows)
