"""A launch: its folder, its manifest, and which of its trials are still to run."""

import json
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from followsim.core.errors import InputError
from followsim.experiments import results
from followsim.experiments.files import write_json
from followsim.experiments.identity import digest, identify
from followsim.experiments.settings import TrialSettings, follower_config

OUTPUTS = Path("outputs")
MAX_TRIALS = 100_000
_PLAN = "plan.json"


@dataclass(frozen=True)
class Planned:
    settings: TrialSettings
    overrides: list[str]
    identity: dict[str, Any]
    follower: dict[str, Any]
    scenario: str
    name: str
    """Of its folder."""


def plan(settings: TrialSettings, overrides: Sequence[str]) -> Planned:
    """Name a trial's folder. A run that cannot be repeated always gets a new one."""
    config = settings.config()
    identity = identify(config)
    names = [config[kind]["name"] for kind in ("scenario", "tracker", "controller")]
    readable = "-".join(re.sub(r"\W", "_", name)[:24] for name in names)
    key = identity["trial"] if settings.repeatable else _stamp()
    name = f"{readable}-{settings.seed}-{key}"
    return Planned(settings, list(overrides), identity, follower_config(config), names[0], name)


def _stamp() -> str:
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:8]}"


def new_out() -> Path:
    return OUTPUTS / _stamp()


def _manifest_name(trials: Sequence[Planned]) -> str:
    return results.MANIFEST.format(digest(sorted(trial.name for trial in trials)))


def choose_out(trials: Sequence[Planned], out: Path | None, resume: bool) -> Path:
    """Without `out`: a new folder, or, to resume, that of the last launch of the same trials."""
    if out is not None:
        return out
    if not resume:
        return new_out()
    earlier = sorted(OUTPUTS.glob(f"*/{_manifest_name(trials)}"))
    if not earlier:
        raise InputError(
            f"resume=true: no launch in {OUTPUTS}/ planned these trials with this code; "
            "name the folder with out="
        )
    return earlier[-1].parent


def prepare(trials: Sequence[Planned], out: Path, resume: bool) -> list[Planned]:
    """Write the manifest, and return the trials that have no finished result in `out`."""
    distinct = list({trial.name: trial for trial in trials}.values())
    waiting = [trial for trial in distinct if not results.is_finished(out / trial.name)]
    if len(waiting) < len(distinct) and not resume:
        raise InputError(
            f"{out} already holds {len(distinct) - len(waiting)} of these {len(distinct)} "
            "trial(s); add resume=true to keep them and run the rest, or choose another out="
        )
    entries = [
        {"folder": trial.name, "scenario": trial.scenario, "seed": trial.settings.seed}
        | {"overrides": trial.overrides, "identity": trial.identity}
        for trial in distinct
    ]
    followers = {trial.identity["follower"]: trial.follower for trial in distinct}
    header = {"format": results.MANIFEST_FORMAT, "version": results.VERSION}
    write_json(out / _manifest_name(trials), header | {"followers": followers, "trials": entries})
    for trial in waiting:
        (out / trial.name / results.RESULT).unlink(missing_ok=True)
    return waiting


def hand_over(trial: Planned, out: Path) -> None:
    """Leave in the trial's folder all that a worker needs to run it."""
    settings = trial.settings.model_dump(mode="json")
    write_json(out / trial.name / _PLAN, {"overrides": trial.overrides, "settings": settings})


def run_handed_over(folder: Path) -> None:
    import cv2

    from followsim.experiments.trial import run_trial

    cv2.setNumThreads(1)
    if not results.is_finished(folder):
        planned = json.loads((folder / _PLAN).read_bytes())
        settings = TrialSettings.model_validate(planned["settings"])
        run_trial(settings, folder, overrides=planned["overrides"])
    (folder / _PLAN).unlink(missing_ok=True)


def mean_score(trials: Sequence[Planned], out: Path) -> float:
    """Run here those that have no result yet. A crashed trial scores 0."""
    for trial in prepare(trials, out, resume=True):
        hand_over(trial, out)
        run_handed_over(out / trial.name)
    outcomes = [results.read_json(out / trial.name / results.RESULT) for trial in trials]
    return sum((outcome["metrics"] or {}).get("score") or 0 for outcome in outcomes) / len(trials)
