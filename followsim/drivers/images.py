"""Pixels as cameras send them, and as `Frame` holds them."""

import cv2
import numpy as np

from followsim.core.geometry import Array

MILLIMETRE = 0.001
_FARTHEST = 100.0


def metres(depth: Array, unit: float) -> Array:
    """float32 metres, with 0 for whatever is negative, absurdly far or not a number."""
    ranges = np.multiply(depth, unit, dtype=np.float32, order="C")
    cv2.patchNaNs(ranges, 0)
    cv2.threshold(ranges, 0, 0, cv2.THRESH_TOZERO, ranges)
    return cv2.threshold(ranges, _FARTHEST, 0, cv2.THRESH_TOZERO_INV, ranges)[1]


def jpeg(rgb: Array, quality: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
