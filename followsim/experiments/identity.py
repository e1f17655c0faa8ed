"""Hashes that tell trials, scenarios and followers apart, changes to their code included."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from followsim.experiments import parts
from followsim.experiments.settings import follower_config

_PACKAGE = Path(__file__).parents[1]
_FOLLOWER_CODE = (
    "trackers/**/*.py",
    "controllers/**/*.py",
    "perception/**/*.py",
    "follower.py",
    "guard.py",
    "experiments/oracle.py",
)


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:12]


def identify(config: Mapping[str, Any]) -> dict[str, Any]:
    """The `identity` of a trial in `result.json`, from its `config`."""
    plug_ins = [config[kind] for kind in ("tracker", "controller") if "_target_" in config[kind]]
    files = [sys.modules[parts.plug_in(part).__module__] for part in plug_ins]
    code = digest([_packaged_code(), *(_own_code(module) for module in files)])
    follower = digest([follower_config(config), code])
    scenario = digest(config["scenario"])
    return {
        "trial": digest([follower, scenario, config["seed"]]),
        "follower": follower,
        "scenario": scenario,
        "code": code,
        "uses_depth": parts.uses_depth(config["tracker"]),
    }


def _digest_files(files: Any) -> str:
    return digest(sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files))


@cache
def _packaged_code() -> str:
    return _digest_files(file for pattern in _FOLLOWER_CODE for file in _PACKAGE.glob(pattern))


@cache
def _own_code(module: Any) -> str:
    """Covers a user's module, and those that it imports from beside it, however indirectly."""
    if not getattr(module, "__file__", None):
        return ""
    first = Path(module.__file__)
    root = first.parents[module.__name__.count(".") + (first.stem == "__init__")]
    # Beside an installed plug-in lies every other installed package.
    within = root / module.__name__.partition(".")[0] if root.name.endswith("-packages") else root
    found, waiting = {first}, [first]
    while waiting:
        fresh = {file for file in _imported(waiting.pop(), root) if file.is_relative_to(within)}
        waiting += fresh - found
        found |= fresh
    return _digest_files(found)


def _imported(file: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(ast.parse(file.read_bytes() if file.suffix == ".py" else b"")):
        if isinstance(node, ast.Import):
            place, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            place = file.parents[node.level - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
        else:
            continue
        for steps in (name.split(".") for name in names if not name.startswith("followsim.")):
            for depth in range(len(steps)):
                stem = place.joinpath(*steps[: depth + 1])
                yield from filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))
