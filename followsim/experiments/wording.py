"""Results in words, the same in the terminal and on the pages."""

from collections.abc import Mapping
from typing import Any

from followsim.experiments.leaderboard import Rate, Row
from followsim.scoring.metrics import FAILURES, MEANINGS, MEASURED_MEANINGS

CAUSES = FAILURES | {
    "error": "the trial raised an error",
    "interrupted": "it was ended before the planned time",
    "missing": "it was planned, and has no result",
}
HEADINGS = ("depth", "trials", "success", "recovery", "in band", "IoU", "contacts", "score")
NOTHING = "-"


def number(value: Any) -> str:
    if value is None:
        return NOTHING
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def title(config: Mapping[str, Any]) -> str:
    scenario, tracker, controller = (
        config[k]["name"] for k in ("scenario", "tracker", "controller")
    )
    return f"{scenario}, seed {config['seed']}: {tracker} + {controller}"


def scorecard(metrics: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Key, value and meaning. A run without truth shows only what could be measured."""
    meanings, scored = MEANINGS | MEASURED_MEANINGS, metrics["success"] is not None
    shown = {key: value for key, value in metrics.items() if scored or value is not None}
    return [(key, number(value), meanings[key]) for key, value in shown.items()]


def verdict(result: Mapping[str, Any]) -> tuple[str, str]:
    """A tone (good, bad or plain) and a sentence."""
    if result["status"] != "ok":
        return "bad", f"Not completed: {CAUSES[result['status']]}"
    metrics = result["metrics"]
    if metrics["success"] is None:
        return "plain", "Not scored: without the truth, figures are as the sensor measured them"
    if metrics["success"]:
        return "good", "Success"
    return "bad", f"Failed: {CAUSES[metrics['failure']]}"


def pace(timing: Mapping[str, Any]) -> str:
    run, loop, factor = timing["run_s"], timing["loop_s"], timing["real_time_factor"]
    return f"{run:.1f} s run in {loop:.1f} s, {factor:.1f}x real time"


def rate(value: Rate) -> str:
    if value.share is None:
        return NOTHING
    low, high = value.interval
    return f"{value.share:.0%} ({low * 100:.0f}-{high * 100:.0f})"


def cells(row: Row) -> list[str]:
    """A row of the leaderboard, under `HEADINGS`."""
    depth = "?" if row.uses_depth is None else number(row.uses_depth)
    rest = (number(row.figures[key]) for key in ("in_band", "iou", "contacts", "score"))
    return [depth, str(len(row.trials)), rate(row.success), rate(row.recovery), *rest]
