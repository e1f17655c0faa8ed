import json
import shutil
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's folder, with the examples copied into it, as the current directory."""
    folder = shutil.copytree(EXAMPLES, tmp_path / "我的 robot")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for module in folder.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.fixture
def results():
    """Reads the results below a folder, by the name of each trial's own."""

    def read(out):
        paths = sorted(Path(out).rglob("result.json"))
        return {path.parent.name: json.loads(path.read_bytes()) for path in paths}

    return read
