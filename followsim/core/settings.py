"""Frozen, range-checked settings, and the tables that give implementations their names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from followsim.core.errors import InputError

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Holds each default once. Modules that define settings import nothing heavy."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=Settings)


def parse(kind: type[S], values: Any, source: str) -> S:
    """Check plain data against `kind`; an error names `source` and every bad field."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(_describe(kind, fault) for fault in error.errors()[:5])
        raise InputError(f"{source}: {faults}") from None


def _describe(kind: type[Settings], fault: Mapping[str, Any]) -> str:
    field = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        top_level = len(fault["loc"]) == 1
        choices = f" (known: {', '.join(kind.model_fields) or 'none'})" if top_level else ""
        return f"unknown key '{field}'{choices}"
    message = fault["msg"].removeprefix("Value error, ")
    if isinstance(fault["input"], str | int | float):
        message += f", got {fault['input']!r:.60}"
    return f"{field}: {message}" if field else message


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, nested mappings key by key."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if nested else value
    return merged


@dataclass(frozen=True)
class Option:
    """One name in a table. `target` ("module:callable") is imported only when it is built."""

    defaults: Settings
    summary: str
    target: str = ""
    uses_depth: bool = False
    """For trackers: whether it reads the depth image."""


class Table(Mapping[str, Option]):
    """The options of one kind, such as the trackers, by name."""

    def __init__(self, kind: str, options: Mapping[str, Option]) -> None:
        self.kind = kind
        self._options = dict(options)

    def __getitem__(self, name: str) -> Option:
        return self._options[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._options)

    def __len__(self) -> int:
        return len(self._options)

    def settings(self, name: str, /, **overrides: Any) -> Any:
        """The option's defaults with `overrides` applied and checked."""
        if name not in self:
            raise InputError(f"unknown {self.kind} {name!r}; choose from: {', '.join(self)}")
        defaults = self[name].defaults
        return parse(type(defaults), merge(defaults.model_dump(), overrides), f"{self.kind} {name}")

    def build(self, name: str, /, *context: Any, **overrides: Any) -> Any:
        """Call the option's target with its settings, then `context`."""
        settings = self.settings(name, **overrides)
        return resolve_name(self[name].target)(settings, *context)
