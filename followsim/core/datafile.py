"""Reads users' YAML files as plain data: loading one runs no code."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import yaml

from followsim.core.errors import InputError

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 32
_SYNTAX_HINT = 'YAML indents with spaces, and # starts a comment, so quote colours: "#aa8855"'


def _inside(node: yaml.Node) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return chain.from_iterable(node.value)
    return iter(node.value if isinstance(node, yaml.SequenceNode) else ())


class _Loader(yaml.CSafeLoader):
    """Refuses what plain YAML would silently drop. As in Hydra, 1e-3 is a number, a date text."""

    def construct_document(self, node: Any) -> Any:
        """Aliases count each time they are used, since that is how they will be read."""
        level, room = [node], MAX_VALUES
        for _ in range(MAX_DEPTH):
            level = list(islice(chain.from_iterable(map(_inside, level)), room + 1))
            if (room := room - len(level)) < 0:
                raise ValueError(f"it holds more than the limit of {MAX_VALUES:,} keys and values")
        if level:
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
        return super().construct_document(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, value in node.value:
            if (name := str(key.value)) in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: '{name}' is repeated")
            if value.value == "" and value.tag.endswith(":null"):
                raise yaml.MarkedYAMLError(None, None, f"'{name}' has no value", key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        with path.open("rb") as file:
            values = yaml.load(file, _Loader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"cannot read {path}: {error.reason}; save it as UTF-8 text") from None
    except yaml.YAMLError as error:
        raise InputError(f"cannot read {path}: {error}\n{_SYNTAX_HINT}") from None
    except ValueError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} should hold `key: value` lines")
    return {str(key): value for key, value in values.items()}
