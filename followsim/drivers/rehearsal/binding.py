"""A stand-in for the `freenect2` module, which sends pictures as a Kinect V2 would."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from followsim.core.geometry import Array
from followsim.core.specs import SensorSpec

FrameType = enum.Enum("FrameType", {"Color": 1, "Ir": 2, "Depth": 4})
FrameFormat = enum.Enum("FrameFormat", "Float BGRX RGBX")


@dataclass(eq=False)
class RawFrame:
    pixels: Array
    format: FrameFormat
    timestamp: int = 0
    source: Any = None
    status: int = 0

    @property
    def _c_object(self) -> "RawFrame":
        return self

    def to_array(self) -> Array:
        return self.pixels


class StandInBinding:
    """The module, its one device and that device's registration, all in one object."""

    FrameType, FrameFormat = FrameType, FrameFormat

    class NoDeviceError(RuntimeError):
        pass

    def __init__(self, sensor: SensorSpec) -> None:
        self._lens = sensor.lens
        self._size = (1920, 1080) if sensor.grid == "colour" else (512, 424)
        self._listener: Callable[[Any, RawFrame], None] | None = None
        self._big = np.full((1082, 1920), np.inf, np.float32)
        self.registration = self
        self.unfreed: set[RawFrame] = set()
        """Like the real binding, it keeps what `apply` makes until that is disposed of."""
        self.lib = SimpleNamespace(freenect2_frame_dispose=self.unfreed.remove)
        self.registered: Any = None
        """The `source` of the picture that was last registered."""

    def Device(self) -> "StandInBinding":
        return self

    def start(self, frame_listener: Callable[[Any, RawFrame], None]) -> None:
        lens, scale = self._lens, self._size[0] / self._lens.width
        self.color_camera_params = self.ir_camera_params = SimpleNamespace(
            fx=lens.focal_px * scale,
            fy=lens.focal_px * scale,
            cx=(lens.width - lens.cx - 0.5) * scale - 0.5,
            cy=(lens.cy + 0.5) * scale - 0.5,
        )
        self._listener = frame_listener

    def stop(self) -> None:
        self._listener = None

    def close(self) -> None:
        pass

    def show(self, rgb: Array | None, depth: Array | None, at: float, source: Any = None) -> None:
        """Deliver either image or both, mirrored, with the device's clock reading `at` seconds."""
        ticks, frames = round(at * 8000) % 2**32, {}
        if rgb is not None:
            bgrx = cv2.cvtColor(cv2.flip(rgb, 1), cv2.COLOR_RGB2BGRA)
            pixels = cv2.resize(bgrx, self._size, interpolation=cv2.INTER_NEAREST)
            frames[FrameType.Color] = RawFrame(pixels, FrameFormat.BGRX, ticks, source)
        if depth is not None:
            millimetres = cv2.flip(depth, 1) * 1000
            frames[FrameType.Depth] = RawFrame(millimetres, FrameFormat.Float, ticks)
        if listener := self._listener:
            for kind, frame in frames.items():
                listener(kind, frame)

    def apply(
        self,
        rgb: RawFrame,
        depth: RawFrame,
        enable_filter: bool = True,
        with_big_depth: bool = False,
    ) -> tuple[RawFrame, ...]:
        """The simulator has registered the depth already, so this only lays it out."""
        made = [RawFrame(depth.pixels, depth.format), RawFrame(rgb.pixels, rgb.format)]
        if with_big_depth:
            big, small = self._big, depth.pixels.copy()
            small[small == 0] = np.inf
            cv2.resize(small, (1920, 1080), big[1:-1], interpolation=cv2.INTER_NEAREST)
            made.append(RawFrame(big, depth.format))
        self.registered = rgb.source
        self.unfreed.update(made)
        return tuple(made)
