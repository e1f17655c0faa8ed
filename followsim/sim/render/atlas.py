"""Mip-mapped textures, packed for the shader."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from followsim.core.geometry import Array

SIDE = 256
"""Every texture is this many texels square."""
LAST_LEVEL = 6
TEXTURE_SIZE = 27 << 2 * LAST_LEVEL
"""Level n begins `TEXTURE_SIZE >> 2 * n` texels before its texture's end. It repeats its first row
and column at the end, so that filtering wraps round without a test."""


class Atlas(NamedTuple):
    images: list[Array]
    texels: Array
    """Flat int32, RGBX."""


def pack(images: Sequence[Array], after: Atlas | None = None) -> Atlas:
    """An atlas of (SIDE, SIDE, 3) uint8 images, following those of `after`."""
    earlier = after or Atlas([], np.zeros(0, np.int32))
    texels = np.zeros(len(earlier.texels) + len(images) * TEXTURE_SIZE, np.int32)
    texels[: len(earlier.texels)] = earlier.texels
    textures = texels[len(earlier.texels) :].reshape(-1, TEXTURE_SIZE)
    for texture, image in zip(textures, images, strict=True):
        rgbx = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
        for level in range(LAST_LEVEL + 1):
            rgbx = cv2.resize(rgbx, (SIDE >> level,) * 2, interpolation=cv2.INTER_AREA)
            wrapped = cv2.copyMakeBorder(rgbx, 0, 1, 0, 1, cv2.BORDER_WRAP).view(np.int32)
            texture[-(TEXTURE_SIZE >> 2 * level) :][: wrapped.size] = wrapped.ravel()
    return Atlas([*earlier.images, *images], texels)
