"""The files of a trial and of a launch, and reading them back."""

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from followsim.core.errors import InputError
from followsim.experiments.settings import follower_config

FORMAT, MANIFEST_FORMAT, VERSION = "followsim.result", "followsim.manifest", 1
RESULT, STEPS, SKETCH = "result.json", "steps.npz", "sketch.json"
PAGE, VIDEO, RECORDING = "report.html", "video.mp4", "recording"
MANIFEST = "manifest-{}.json"

_NOT_REPLAYED = ("out=", "resume=", "video=", "hydra.", "hydra/")


@dataclass(frozen=True)
class Trial:
    """What a report needs of one trial, whether it ran or was only planned."""

    folder: Path
    identity: dict[str, Any]
    follower: dict[str, Any]
    scenario: str
    seed: int
    overrides: list[str]
    status: str
    """ok, error, interrupted or missing."""
    error: str | None
    metrics: dict[str, Any]

    @property
    def scored(self) -> bool:
        """False for a run without truth, which neither succeeds nor fails."""
        return self.metrics.get("success", False) is not None

    @property
    def success(self) -> bool:
        return self.status == "ok" and bool(self.metrics["success"])

    def place(self, root: Path) -> str:
        """Its folder's path from the one that is reported on."""
        return self.folder.relative_to(root).as_posix()

    @property
    def cause(self) -> str | None:
        """Why it failed."""
        return self.metrics["failure"] if self.status == "ok" else self.status


def replay_command(overrides: Sequence[str]) -> str:
    """The shell command that runs a trial again, with video; empty for one started from Python."""
    kept = [word for word in overrides if not word.lstrip("+").startswith(_NOT_REPLAYED)]
    return shlex.join(["followsim", "run", *kept, "video=true"]) if overrides else ""


def read_json(path: Path) -> Any:
    """None if the file is absent or cut off."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def is_finished(folder: Path) -> bool:
    """Whether the folder holds a result with metrics. A crashed trial has none."""
    result = read_json(folder / RESULT)
    return isinstance(result, dict) and result.get("metrics") is not None


def _is(data: Any, kind: str, path: Path) -> bool:
    if not isinstance(data, dict) or data.get("format") != kind:
        return False
    if data.get("version") != VERSION:
        raise InputError(f"{path} has version {data.get('version')!r}; this reads {VERSION}")
    return True


def _from_result(folder: Path, result: Mapping[str, Any], followers: dict[str, Any]) -> Trial:
    config, identity = result["config"], result["identity"]
    if identity["follower"] not in followers:
        followers[identity["follower"]] = follower_config(config)
    what = (followers[identity["follower"]], config["scenario"]["name"], config["seed"])
    outcome = (result["status"], result["error"], result["metrics"] or {})
    return Trial(folder, identity, *what, result["overrides"], *outcome)


def _from_manifest(place: Path, manifest: Mapping[str, Any]) -> list[Trial]:
    trials = []
    for entry in manifest["trials"]:
        follower = manifest["followers"][entry["identity"]["follower"]]
        what = (entry["identity"], follower, entry["scenario"], entry["seed"], entry["overrides"])
        trials.append(Trial(place / entry["folder"], *what, "missing", "no whole result", {}))
    return trials


def load_trials(root: Path) -> list[Trial]:
    """Every trial below `root`. One that a manifest plans, and no result covers, is `missing`."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    planned: dict[Path, Trial] = {}
    ran: dict[Path, Trial] = {}
    followers: dict[str, Any] = {}
    damaged = []
    for place, _, names in os.walk(root):
        for name in names:
            if name != RESULT and not (name.startswith("manifest-") and name.endswith(".json")):
                continue
            data = read_json(path := Path(place, name))
            try:
                if _is(data, FORMAT, path):
                    ran[path.parent] = _from_result(path.parent, data, followers)
                elif _is(data, MANIFEST_FORMAT, path):
                    planned |= {trial.folder: trial for trial in _from_manifest(path.parent, data)}
                elif data is None:
                    damaged.append(path)
            except (KeyError, TypeError):
                damaged.append(path)
    for path in damaged:
        if path.parent not in planned:
            raise InputError(f"{path} is cut off or damaged; run it again or remove it")
    return sorted((planned | ran).values(), key=lambda t: (t.scenario, t.seed, str(t.folder)))
