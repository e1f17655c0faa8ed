"""A rehearsal at 960x540 with the console open and recording on. It needs two idle cores.

FOLLOWSIM_SOAK=1200 .ci/peers ros1 -k endurance -s
"""

import os
import re
import shutil
import signal
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from followsim.scoring import Steps
from tests.drivers.commands import await_line, followsim
from tests.drivers.page import Page

SECONDS = float(os.environ.get("FOLLOWSIM_SOAK", 0))


def resident_mb(pid):
    """Of the process and its children: the supervisor and the simulator."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    statuses = (Path(f"/proc/{each}/status").read_text() for each in (pid, *children))
    return [int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024 for status in statuses]


@pytest.mark.slow
@pytest.mark.skipif(
    not SECONDS, reason="a measurement: set FOLLOWSIM_SOAK to its length in seconds"
)
def test_the_loop_holds_30_hz_in_flat_memory(tmp_path):
    words = ("driver=rehearsal", "console=true", "record=true", "scenario.duration=3600")
    memory = []
    with (
        followsim("run", "experiment=paper", "controller=pid", *words, f"out={tmp_path}") as run,
        closing(Page(await_line(run, r"http://\S+"))) as page,
    ):
        page.arm((0.5, 0.25))
        began = time.monotonic()
        while time.monotonic() - began < SECONDS:
            memory.append(resident_mb(run.pid))
            if not page.state["armed"]:
                page.start()
            time.sleep(1)
        run.send_signal(signal.SIGINT)
        elapsed = time.monotonic() - began
        complaints = run.stderr.read()
    (bag,) = tmp_path.glob("*/recording")
    size = sum(file.stat().st_size for file in bag.iterdir()) / 2**20
    shutil.rmtree(bag)
    steps = Steps.load(next(tmp_path.glob("*/*.npz")))
    # By the wall clock, since the simulator's own slows down with it.
    rate = len(np.unique(steps["stamp"])) / elapsed
    early, late = (np.median(np.array_split(memory, 10)[tenth], axis=0) for tenth in (1, -1))
    print(f"\n{rate:.1f} frames/s, {page.picture / elapsed:.0f} of them to the page")
    print(f"{size / elapsed:.1f} MB/s recorded")
    print(f"MB in follower, simulator, supervisor: {early.round()} early, {late.round()} late")
    assert "recording" not in complaints
    assert (late - early).max() < 50
    assert rate > 29.5
