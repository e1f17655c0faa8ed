"""Feature maps: each takes a uint8 patch and a cell size, and gives (channels, rows, columns)."""

import cv2
import numpy as np

from followsim.core.geometry import Array
from followsim.trackers.blocks.fhog import fhog
from followsim.trackers.blocks.patch import to_grey


def grey_fhog(patch: Array, cell: int) -> Array:
    return fhog(to_grey(patch), cell)


def intensity(patch: Array, cell: int) -> Array:
    """Each cell's mean grey level, from -0.5 to 0.5."""
    grey = to_grey(patch).astype(np.float32)
    if cell > 1:
        cells = grey.shape[1] // cell, grey.shape[0] // cell
        grey = cv2.resize(grey, cells, interpolation=cv2.INTER_AREA)
    return grey[None] / 255 - 0.5
