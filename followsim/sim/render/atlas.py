"""Mip-mapped textures, packed for the shader."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from followsim.core.geometry import Array

SIDE_BITS = 8
SIDE = 1 << SIDE_BITS
"""Every texture is this many texels square."""
LEVEL_STARTS = np.cumsum([0, *(((SIDE >> level) + 1) ** 2 for level in range(SIDE_BITS + 1))])
"""Where each level begins within a texture. A level repeats its first row and column at the end,
so that filtering wraps round without a test."""


class Atlas(NamedTuple):
    images: list[Array]
    texels: Array
    """uint64, with red, green and blue in 16-bit lanes, so that one multiply weighs all three."""


def pack(images: Sequence[Array], after: Atlas | None = None) -> Atlas:
    """An atlas of (SIDE, SIDE, 3) uint8 images, following those of `after`."""
    lanes = np.zeros((len(images), LEVEL_STARTS[-1], 4), np.uint16)
    for texture, image in zip(lanes, images, strict=True):
        for level, start in enumerate(LEVEL_STARTS[:-1]):
            if level:
                image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            wrapped = cv2.copyMakeBorder(image, 0, 1, 0, 1, cv2.BORDER_WRAP)
            wide = cv2.cvtColor(wrapped, cv2.COLOR_RGB2RGBA).reshape(-1, 4)
            texture[start : start + len(wide)] = wide
    texels = lanes.view(np.uint64).ravel()
    if after is None:
        return Atlas(list(images), texels)
    return Atlas([*after.images, *images], np.concatenate([after.texels, texels]))
