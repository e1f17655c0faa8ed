"""The trackers' settings. Durations are seconds; rates named `eta` apply once a frame."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from followsim.core.settings import NonNegative, Positive, Settings, Share

Padding = Annotated[float, Field(ge=0, le=5)]
Regularisation = Annotated[float, Field(ge=1e-8, le=100)]
Sigma = Annotated[float, Field(ge=0.01, le=10)]
Resolution = Annotated[float, Field(ge=16, le=400)]
Cell = Annotated[int, Field(ge=1, le=8)]
ScaleStep = Annotated[float, Field(gt=1, le=1.1)]


class PresenceSettings(Settings):
    """When a tracker says `occluded` and `lost`."""

    doubt_below: Share = 0.25
    """Confidence under which the target counts as unseen. Raise it to give up sooner."""
    regain_above: Share = 0.35
    """Confidence at which an unseen target counts as seen again."""
    lost_after: Positive = 1.67
    """How long the target may stay unseen before `occluded` becomes `lost`."""
    memory: Positive = 1.0
    """Time constant of the usual score and look, against which confidence is measured."""


class KalmanSettings(Settings):
    """Standard deviations of the constant-velocity model."""

    acceleration_px: Positive = 90.0
    """Per second squared. Raise it to trust the latest motion more."""
    measurement_px: Positive = 2.0
    initial_speed_px: Positive = 150.0
    """Per second."""


class ScaleSettings(Settings):
    """The scale filter. The defaults are fDSST's."""

    levels: Annotated[int, Field(ge=5, le=65)] = 33
    """Sizes that the filter chooses between."""
    samples: Annotated[int, Field(ge=5, le=65)] = 17
    """Sizes at which it takes features; the rest are interpolated."""
    step: ScaleStep = 1.02
    label_sigma: Sigma = 33 / 16
    """In levels."""
    regularisation: Regularisation = 0.01
    eta: Share = 0.025
    model_area_px: Annotated[float, Field(ge=64, le=4096)] = 512
    subpixel: bool = False

    @model_validator(mode="after")
    def _odd_and_in_order(self) -> "ScaleSettings":
        if self.samples > self.levels or not self.samples % 2 == self.levels % 2 == 1:
            raise ValueError("samples and levels must be odd, and samples at most levels")
        return self


class TrackerSettings(Settings):
    presence: PresenceSettings = PresenceSettings()


class FilterSettings(TrackerSettings):
    """A correlation filter for position. The defaults are KCF's."""

    padding: Padding = 1.5
    """The window is 1 + padding times the target. Raise it for faster motion."""
    cell_px: Cell = 4
    label_sigma: Sigma = 0.1
    """Width of the wanted response, as a share of sqrt(w h)."""
    regularisation: Regularisation = 1e-4
    eta: Share = 0.02
    """Learning rate. Raise it to adapt, and to drift, faster."""
    subpixel: bool = False
    """Refine the peak between cells."""
    full_resolution_px: Resolution = 100
    """From this sqrt(w h) on, the target is halved, and held to 0.7 of it at most."""


class KernelSettings(FilterSettings):
    kernel_sigma: Sigma = 0.5


class KcfSettings(KernelSettings):
    features: Literal["fhog", "grey"] = "fhog"


class GatedKcfSettings(KernelSettings):
    subpixel: bool = True
    use_occlusion_gate: bool = True
    apce_ratio: NonNegative = 0.293
    """Occluded needs APCE under this share of its mean. Raise it to flag sooner."""
    t_ratio: NonNegative = 2.04
    """Occluded also needs T over this multiple of its mean. Raise it to flag later."""
    warm_up: NonNegative = 0.67
    """The gate stays open this long, while the means settle."""
    use_kalman: bool = True
    """Off, the box stands still while the target is occluded."""
    use_scale: bool = True
    use_scale_gate: bool = True
    scale_t_limit: Positive = 9.75
    """The size changes only while the scale response's T is under this."""
    scale: ScaleSettings = ScaleSettings()
    kalman: KalmanSettings = KalmanSettings()
