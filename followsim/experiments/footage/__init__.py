"""`followsim track`: trackers on a video, an image folder or OTB sequences."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from threadpoolctl import threadpool_limits

from followsim.core.errors import InputError
from followsim.core.geometry import Box
from followsim.core.settings import Positive, Settings, merge, parse
from followsim.experiments import launch, parts
from followsim.experiments.files import write_json
from followsim.experiments.footage import summary
from followsim.experiments.footage.clips import Clip, find_clips
from followsim.experiments.footage.running import Result, track_clip
from followsim.experiments.footage.tables import OTB_ATTRIBUTES, read_attributes
from followsim.experiments.terminal import say
from followsim.trackers import TRACKERS
from followsim.trackers.base import checked_box

_SETTINGS = "settings.json"


class Options(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    tracker: Any = "eco_hc"
    """A name or a plug-in's settings, or a list of them."""
    tracker_settings: dict[str, Any] = Field(default_factory=dict)
    """Overrides for every tracker named."""
    box: tuple[float, float, Positive, Positive] | None = None
    """The target in the first frame, counted from 0."""
    truth: str | None = None
    """A file of true boxes, in place of the sequence's own."""
    attributes: str | None = None
    """A file of tags by target, in place of OTB's."""
    fps: Annotated[float, Field(ge=0.1, le=1000)] | None = None
    out: str | None = None
    video: bool = False


def run(path: Path, options: dict[str, Any]) -> int:
    asked = parse(Options, options, "track")
    trackers = _trackers(asked)
    box, truth = (
        asked.box and Box(*asked.box),
        Path(asked.truth).expanduser() if asked.truth else None,
    )
    clips = find_clips(Path(path), box, truth, asked.fps)
    tags = read_attributes(
        Path(asked.attributes).expanduser() if asked.attributes else OTB_ATTRIBUTES
    )
    for clip in clips:
        _check_start(clip)
    out = Path(asked.out).expanduser() if asked.out else launch.new_out()
    _check_free(out, trackers)
    starts = {clip.name: clip.start for clip in clips}
    write_json(out / _SETTINGS, {"path": str(path), "starts": starts, "trackers": trackers}, 1)

    results: list[Result] = []
    try:
        _track_all(trackers, clips, out, asked.video, results)
    finally:
        if results:
            lines = summary.summarise(results, tags)
            summary.write_scores(out / summary.SCORES, lines)
    summary.print_lines(lines)
    if any(result.score for result in results):
        summary.write_plots(out, lines)
    else:
        say("there are no true boxes, so nothing is scored; give them with truth=FILE")
    say(f"results in {out}" + (", with each overlay as TRACKER/TARGET.mp4" if asked.video else ""))
    return 0


def _trackers(asked: Options) -> list[dict[str, Any]]:
    """Each tracker's whole settings, checked."""
    overrides: dict[str, Any] = {}
    for key, value in asked.tracker_settings.items():
        nested = reduce(lambda inner, part: {part: inner}, reversed(key.split(".")), value)
        overrides = merge(overrides, nested)
    items = asked.tracker if isinstance(asked.tracker, list | tuple) else [asked.tracker]
    named = [item if isinstance(item, Mapping) else {"name": str(item)} for item in items]
    if not named:
        raise InputError(f"tracker: name at least one of: {', '.join(TRACKERS)}")
    unique = {part.get("name"): part for part in named}
    return [parts.checked(TRACKERS, merge(part, overrides)) for part in unique.values()]


def _check_start(clip: Clip) -> None:
    first = next(iter(clip.footage), None)
    if first is None:
        raise InputError(f"{clip.name} has no frame that can be decoded")
    try:
        checked_box(clip.start, first)
    except InputError as error:
        raise InputError(f"{clip.name}: {error}") from None


def _check_free(out: Path, trackers: Sequence[Mapping[str, Any]]) -> None:
    names = [_SETTINGS, summary.SCORES, summary.SUCCESS_PLOT, summary.PRECISION_PLOT]
    for name in [*names, *(part["name"] for part in trackers)]:
        if (out / name).exists():
            raise InputError(f"{out / name} exists and would be overwritten; choose another out=")


def _track_all(
    trackers: Sequence[Mapping[str, Any]],
    clips: Sequence[Clip],
    out: Path,
    video: bool,
    results: list[Result],
) -> None:
    """Append to `results` as each run ends, so that an interruption keeps them."""
    console = Console(stderr=True)
    name = TextColumn("{task.description}", markup=False)
    columns = name, *Progress.get_default_columns()[1:], MofNCompleteColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with bar, threadpool_limits(1):
        task = bar.add_task("", total=len(trackers) * sum(len(clip.footage) for clip in clips))
        for clip in clips:
            for part in trackers:
                doing = f"{part['name']} on {clip.name}"
                bar.update(task, description=doing)
                if bar.disable:
                    say(f"{len(results) + 1}/{len(clips) * len(trackers)} {doing}", stderr=True)
                tracker, tick = parts.build_tracker(part), partial(bar.advance, task)
                results.append(track_clip(tracker, clip, out / part["name"], video, tick))
