"""Settings of the controllers."""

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
