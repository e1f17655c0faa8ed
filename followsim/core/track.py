"""What a tracker reports."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from followsim.core.geometry import Box, Point

TrackState = Literal["tracking", "occluded", "lost"]


class Bystander(NamedTuple):
    """Someone other than the target, in the odometry frame."""

    position: Point
    velocity: Point = (0.0, 0.0)


@dataclass(frozen=True)
class Track:
    box: Box
    """Always the best guess, whatever the state."""
    confidence: float
    """0 (none) to 1."""
    state: TrackState
    position: Point | None = None
    """The target's body axis in the odometry frame at capture time, if the tracker knows it."""
    others: tuple[Bystander, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.box, Box):  # Any four numbers will do, as OpenCV's trackers give.
            object.__setattr__(self, "box", Box(*map(float, self.box)))
