"""The launchers and the sweeper that are extras, and sweeps that are killed."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from statistics import fmean

import pytest
import yaml

from followsim.cli import main
from followsim.experiments.results import replay_command

pytestmark = pytest.mark.slow

RUN = [sys.executable, "-m", "followsim.cli", "run", "-m"]
QUICK = ["scenario.duration=1", "sensor=kinect_v2_sd", "tracker=nearest", "controller=pid"]
# Ray probes public addresses as it starts, so it gets a network with nothing but loopback.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]
RAY = ["+hydra.launcher.ray.init.include_dashboard=false", "+hydra.launcher.ray.init.num_cpus=2"]


@pytest.mark.parametrize("launcher", ["ray", "submitit_local"])
def test_a_launcher_gives_the_metrics_of_a_serial_sweep(home, results, launcher):
    extra = launcher.partition("_")[0]
    pytest.importorskip(f"hydra_plugins.hydra_{extra}_launcher", reason=f"needs the {extra} extra")
    command = [*RUN, *QUICK, "seed=0,1", f"hydra/launcher={launcher}", "out=实验 1"]
    if launcher == "ray":
        if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
            pytest.skip("needs unshare and ip, to keep Ray off the network")
        command = [*ISOLATED, *command, *RAY]
    subprocess.run(command, check=True, env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"})
    assert main(["run", "-m", *QUICK, "seed=0,1", "hydra/launcher=basic", "out=serial"]) == 0
    launched, serial = ([r["metrics"] for r in results(o).values()] for o in ("实验 1", "serial"))
    assert len(serial) == 2 and launched == serial


def test_optuna_maximises_the_mean_score_of_a_set(home, results):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper", reason="needs the optuna extra")
    small = ["hydra.sweeper.n_trials=3", "scenario.duration=1", "mean_over.scenarios=[paper]"]
    small += ["mean_over.seeds=[0,1]", "controller=pid", "sensor=kinect_v2_sd"]
    # The target walks out of this band, sooner for a weaker controller.
    telling = ["scenario.band=[1.7,2.55]", "controller.proportional=interval(0,4)"]
    subprocess.run([*RUN, "experiment=tune_gates", *small, *telling, "out=实验 1"], check=True)
    scores = {}
    for result in results("实验 1").values():
        gate = result["config"]["tracker"]["apce_ratio"]
        scores.setdefault(gate, []).append(result["metrics"]["score"])
    best = yaml.safe_load((home / "实验 1/optimization_results.yaml").read_bytes())
    assert [len(set_) for set_ in scores.values()] == [2, 2, 2]
    assert best["best_value"] == pytest.approx(max(map(fmean, scores.values())))
    name, result = results("实验 1").popitem()
    assert main(shlex.split(replay_command(result["overrides"]))[1:]) == 0
    assert {k: r["metrics"] for k, r in results("outputs").items()} == {name: result["metrics"]}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_sweep_resumes(home, results, ending):
    command = [*RUN, *QUICK, "seed=range(8)", "hydra.launcher.n_jobs=2", "out=out"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as sweep:
        while not list(home.glob("out/*/result.json")) and sweep.poll() is None:
            time.sleep(0.02)
        os.killpg(sweep.pid, ending)
        assert "Traceback" not in sweep.stderr.read()
    done = results("out")
    assert 0 < len(done) < 8
    assert main(["report", "out", "--require", "crashed==0"]) == 1
    subprocess.run([*command, "resume=true"], check=True)
    assert {name: results("out")[name] for name in done} == done
    assert main(["report", "out", "--require", "crashed==0", "--require", "trials==8"]) == 0
