"""A window, its features and a filter, joined into something that finds the target."""

from typing import NamedTuple

from followsim.core.geometry import Array, Point
from followsim.trackers.blocks.features import Features
from followsim.trackers.blocks.filters import Filter, KernelFilter
from followsim.trackers.blocks.patch import Size, Window, halving_step, mean_side, times
from followsim.trackers.blocks.spectrum import dft, find_peak, gaussian, hann
from followsim.trackers.settings import FilterSettings, KernelSettings, WindowSettings


class Peak(NamedTuple):
    centre: Point
    value: float
    response: Array


class Correlator:
    def __init__(
        self,
        window: Window,
        features: Features,
        learner: Filter,
        subpixel: bool,
        taper: bool = True,
    ) -> None:
        self.window, self.filter = window, learner
        self._features, self._subpixel = features, subpixel
        self._taper = hann(window.shape) if taper else None
        self._searched: tuple[Point, float, Array] | None = None

    def locate(self, image: Array, centre: Point, scale: float = 1.0) -> Peak:
        """Search the window about `centre`."""
        sample = self._sample(image, centre, scale)
        self._searched = centre, scale, sample
        response = self.filter.respond(sample)
        (x, y), value = find_peak(response, self._subpixel)
        cell = self.window.cell_px * scale
        return Peak((centre[0] + x * cell, centre[1] + y * cell), value, response)

    def learn(self, image: Array, centre: Point, scale: float = 1.0) -> None:
        """Train on the target at `centre`: in the first image, or in the one last searched."""
        if self._searched is not None and self._searched[:2] == (centre, scale):
            self.filter.learn(self._searched[2])
        else:
            self.filter.learn(self._sample(image, centre, scale))

    def _sample(self, image: Array, centre: Point, scale: float) -> Array:
        if scale == 1 and not self._subpixel:
            centre = self.window.aligned(centre)
        return self.spectrum_of(self.window.crop(image, centre, scale))

    def spectrum_of(self, patch: Array) -> Array:
        features = self._features(patch, self.window.cell)
        if self._taper is not None:
            features *= self._taper
        return dft(features)


def padded_window(settings: WindowSettings, target: Size, size: Size | None = None) -> Window:
    """The window of `size`, or else of the padding in `settings`, at the resolution they ask."""
    size = size or times(target, 1 + settings.padding)
    return Window.covering(
        size, settings.cell_px, halving_step(target, settings.full_resolution_px), settings.fast_fft
    )


def label_for(settings: FilterSettings, target: Size, window: Window) -> Array:
    return gaussian(window.shape, settings.label_sigma * mean_side(target) / window.cell_px)


def kernel_correlator(
    settings: KernelSettings,
    target: Size,
    features: Features,
    window: Window | None = None,
    taper: bool = True,
) -> Correlator:
    """KCF's learner on any features."""
    window = window or padded_window(settings, target)
    label = label_for(settings, target, window)
    learner = KernelFilter(label, settings.kernel_sigma, settings.regularisation, settings.eta)
    return Correlator(window, features, learner, settings.subpixel, taper)
