"""An MCAP bag that takes messages as plain fields."""

from pathlib import Path
from typing import Any

import numpy as np

from followsim.drivers.devices import require
from followsim.drivers.ros.messages import Fields


class BagWriter:
    def __init__(self, path: Path) -> None:
        rosbag2, typesys = require("rosbags.rosbag2"), require("rosbags.typesys")
        self._store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
        self._writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        self._writer.set_compression(
            rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD
        )
        self._writer.open()
        self._connections: dict[str, Any] = {}
        self._logged = 0

    def write(self, topic: str, kind: str, at: float, fields: Fields) -> None:
        if topic not in self._connections:
            connection = self._writer.add_connection(topic, kind, typestore=self._store)
            self._connections[topic] = connection
        # Readers sort by this time, so it rises strictly, to keep the order of writing.
        self._logged = max(self._logged + 1, round(at * 1e9))
        data = self._store.serialize_cdr(build_message(self._store, kind, fields), kind)
        self._writer.write(self._connections[topic], self._logged, data)

    def close(self) -> None:
        self._writer.close()


def build_message(store: Any, kind: str, fields: Fields) -> Any:
    """A rosbags message, with zeros for the fields that are not given."""
    values = {}
    for name, (node, detail) in store.fielddefs[kind][1]:
        value = fields.get(name)
        if node.name == "NAME":
            value = build_message(store, detail, value or {})
        elif node.name == "BASE":
            value = value or ("" if detail[0] == "string" else 0)
        elif isinstance(value, bytes):
            value = np.frombuffer(value, np.uint8)
        else:
            value = np.array(value or [0] * detail[1], float)
        values[name] = value
    return store.types[kind](**values)
