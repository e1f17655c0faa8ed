"""Settings of the controllers."""

from typing import Annotated

from pydantic import Field

from followsim.core.settings import NonNegative, Positive, Settings


class BandSettings(Settings):
    speed: Positive = 0.3
    """The paper's V: the speed at the band's far edge. A faster walker needs more."""
    turn_rate: Positive = 1.0
    """The turn rate with the box at the image's edge."""
    reverse: bool = False
    """Ask to back away from a target nearer than the band."""


class PidSettings(Settings):
    proportional: NonNegative = 1.0
    """Speed per metre of distance error; raising it closes gaps sooner and more abruptly."""
    integral: NonNegative = 0.05
    derivative: NonNegative = 0.1
    feed_forward: NonNegative = 1.0
    """Share of the target's own speed that is added; at 0 the robot trails further behind."""
    turn_gain: Positive = 1.8
    """Turn rate per radian of bearing."""


class MppiSettings(Settings):
    samples: Annotated[int, Field(ge=16, le=4096)] = 128
    """Command sequences tried each frame; more gives smoother plans, for more time."""
    horizon: Annotated[float, Field(ge=1, le=4)] = 2.0
    temperature: Positive = 0.15
    """Raising it averages over more of the samples: smoother, but less decisive."""
    catch_up: Positive = 1.4
    """Extra speed for each metre beyond the band's middle."""
    personal_space: NonNegative = 0.55
    """The gap kept from bystanders where there is room."""
    view_weight: NonNegative = 1.0
    """Raising it keeps the target nearer the middle of the image, at the cost of detours."""
    search_time: NonNegative = 15.0
    """How long it looks for a target it cannot see before it stops."""
