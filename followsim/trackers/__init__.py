"""The trackers, by name. Implementations load on use."""

from followsim.core.settings import Table

TRACKERS = Table("tracker", {})
