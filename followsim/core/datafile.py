"""Reads users' YAML files as plain data: loading one runs no code."""

from pathlib import Path
from typing import Any

import yaml

from followsim.core.errors import InputError

MAX_FILE_BYTES = 1_000_000


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, where plain YAML would silently drop the first value."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        with path.open("rb") as file:
            values = yaml.load(file, _Loader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        hint = 'YAML indents with spaces, and # starts a comment, so quote colours: "#aa8855"'
        raise InputError(f"cannot read {path}: {error}\n{hint}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} should hold `key: value` lines")
    return values
