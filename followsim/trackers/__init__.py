"""The trackers, by name. Implementations load on use."""

from followsim.core.settings import Option, Table
from followsim.trackers import settings

TRACKERS = Table(
    "tracker",
    {
        "gated_kcf": Option(
            settings.GatedKcfSettings(),
            "KCF with APCE and T occlusion gates, a gated scale filter and Kalman prediction",
            "followsim.trackers.gated_kcf:GatedKcf",
        ),
        "kcf": Option(
            settings.KcfSettings(),
            "kernelised correlation filter on FHOG; fixed size",
            "followsim.trackers.kcf:Kcf",
        ),
    },
)
