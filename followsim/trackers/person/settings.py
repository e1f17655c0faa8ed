"""The person tracker's settings."""

from typing import Annotated

from pydantic import Field

from followsim.core.settings import Positive, Settings


class PersonSettings(Settings):
    lock_odds: Annotated[float, Field(ge=0, le=12)] = 3.0
    """Log odds at which someone is taken for the unseen target. Raise it to be warier."""
    lock_after: Annotated[float, Field(ge=0, le=2)] = 0.1
    """How long those odds must hold. Raise it to be surer, and later."""
    lost_after: Positive = 7.0
    """How long the target may stay unseen before `occluded` becomes `lost`."""
    acceleration: Positive = 1.2
    """How freely people change velocity, in m/s over one second. Raise it to follow jinks."""
    use_colour_search: bool = True
    """Follow the target by colour where depth does not reach."""
