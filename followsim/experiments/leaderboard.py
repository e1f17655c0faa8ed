"""Trials pooled by follower: one row for each distinct mix of settings and code."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, fmean
from typing import Any, NamedTuple, TypeVar

from followsim.experiments.results import Trial
from followsim.scoring.metrics import MEANINGS

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_Z = NormalDist().inv_cdf(0.975)
_ZERO_WHEN_CRASHED = ("score", "in_band", "on_target")
_SUMMED = ("contacts", "occlusions", "recovered")
_AVERAGED = tuple(key for key in MEANINGS if key not in ("success", "failure", *_SUMMED))
FIGURES = ("success", "recovery", "trials", "crashed", *_SUMMED, *_AVERAGED)
"""What is known of each follower, and what a gate can require."""


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


class Rate(NamedTuple):
    hits: int
    tries: int

    @property
    def share(self) -> float | None:
        return self.hits / self.tries if self.tries else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% score interval, which stays honest for few tries and at 0 or 100%."""
        hits, tries = self
        centre = (hits + _Z**2 / 2) / (tries + _Z**2)
        half = _Z * math.sqrt(hits * (tries - hits) / max(tries, 1) + _Z**2 / 4) / (tries + _Z**2)
        return max(centre - half, 0.0), min(centre + half, 1.0)


def success_of(trials: Sequence[Trial]) -> Rate:
    return Rate(sum(trial.success for trial in trials), len(trials))


def _flat(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


@dataclass(eq=False)
class Row:
    trials: list[Trial]
    label: str = ""

    @cached_property
    def settings(self) -> dict[str, Any]:
        """By dotted key."""
        return dict(_flat(self.trials[0].follower))

    @property
    def names(self) -> str:
        return f"{self.settings['tracker.name']} + {self.settings['controller.name']}"

    @property
    def code(self) -> str:
        return self.trials[0].identity["code"]

    @property
    def uses_depth(self) -> bool | None:
        return self.trials[0].identity["uses_depth"]

    @cached_property
    def success(self) -> Rate:
        return success_of(self.trials)

    @cached_property
    def recovery(self) -> Rate:
        return Rate(sum(self._known("recovered")), sum(self._known("occlusions")))

    @cached_property
    def figures(self) -> dict[str, float | None]:
        crashed = sum(trial.status != "ok" for trial in self.trials)
        figures = {"success": self.success.share, "recovery": self.recovery.share}
        figures |= {"trials": len(self.trials), "crashed": crashed}
        for key in (*_SUMMED, *_AVERAGED):
            values = self._known(key) + [0.0] * (crashed if key in _ZERO_WHEN_CRASHED else 0)
            pool: Any = sum if key in _SUMMED else min if key == "min_gap_m" else fmean
            figures[key] = pool(values) if values else None
        return figures

    def _known(self, key: str) -> list[Any]:
        values = (trial.metrics.get(key) for trial in self.trials)
        return [value for value in values if value is not None]


def varying(rows: Sequence[Row]) -> list[str]:
    """The keys that tell these rows apart. Settings are compared within an option's name."""
    seen: dict[tuple[str, Any], set[str]] = defaultdict(set)
    for row in rows:
        for key, value in row.settings.items():
            kind, _, setting = key.partition(".")
            option = None if setting == "name" else row.settings.get(f"{kind}.name")
            seen[key, option].add(repr(value))
    keys = dict.fromkeys(key for (key, _), values in seen.items() if len(values) > 1)
    return [key for key in keys if key not in ("tracker.name", "controller.name")]


def describe(row: Row, keys: Iterable[str]) -> str:
    shown = [(key.removesuffix(".name"), row.settings[key]) for key in keys if key in row.settings]
    words = (
        f"{key}={f'{value:.4g}' if isinstance(value, float) else value}" for key, value in shown
    )
    return " ".join([row.names, *words])


def leaderboard(trials: Iterable[Trial]) -> list[Row]:
    """Best first, each with a label that no other row has. Runs without truth are left out."""
    scored = (trial for trial in trials if trial.scored)
    rows = [Row(group) for group in grouped(scored, lambda t: t.identity["follower"]).values()]
    keys = varying(rows)
    for row in rows:
        row.label = describe(row, keys)
    uses = Counter(row.label for row in rows)
    for row in rows:
        if uses[row.label] > 1:
            row.label += f" #{row.trials[0].identity['follower'][:6]}"
    return sorted(
        rows, key=lambda r: (-(r.success.share or 0), -(r.figures["score"] or 0), r.label)
    )


def scenario_labels(trials: Iterable[Trial]) -> dict[str, str]:
    """By scenario hash. Variants of one scenario are told apart by their overrides or hash."""
    firsts = {trial.identity["scenario"]: trial for trial in trials}
    labels = {}
    for name, variants in grouped(firsts.values(), lambda trial: trial.scenario).items():
        changes = [
            " ".join(w.removeprefix("scenario.") for w in t.overrides if w.startswith("scenario."))
            for t in variants
        ]
        for trial, change in zip(variants, changes, strict=True):
            key = trial.identity["scenario"]
            detail = change if changes.count(change) == 1 else f"#{key[:6]}"
            labels[key] = f"{name} {detail}".strip() if len(variants) > 1 else name
    return labels
