"""Builds the parts of a trial from their plain settings: `{"name": ..., **overrides}`."""

from collections.abc import Mapping
from typing import Any

from followsim.controllers import CONTROLLERS
from followsim.core.interfaces import Controller, Tracker
from followsim.core.settings import Table
from followsim.trackers import TRACKERS


def _build(table: Table, part: Mapping[str, Any]) -> Any:
    overrides = dict(part)
    return table.build(overrides.pop("name"), **overrides)


def build_tracker(part: Mapping[str, Any]) -> Tracker:
    return _build(TRACKERS, part)


def build_controller(part: Mapping[str, Any]) -> Controller:
    return _build(CONTROLLERS, part)
