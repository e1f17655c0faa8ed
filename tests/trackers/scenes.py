"""Generated footage with known boxes."""

from collections.abc import Iterable, Sequence
from functools import cache

import cv2
import numpy as np

from followsim import Box, Frame, make_tracker
from followsim.core.geometry import iou

SIZE = (200, 150)


@cache
def texture(seed, size=(48, 48), grain=6, tint=(1, 1, 1)):
    """Smooth coloured blotches of about `grain` pixels."""
    random = np.random.default_rng(seed)
    shape = size[1] // grain, size[0] // grain
    coarse = 0.7 * random.uniform(0, 255, (*shape, 1)) + 0.3 * random.uniform(0, 255, (*shape, 3))
    return cv2.resize((coarse * tint).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


TARGET = texture(1, tint=(1, 0.6, 0.4))


def picture(*layers, size=SIZE):
    """A dim backdrop under each (sprite, box) in turn, placed to a fraction of a pixel."""
    image = texture(0, size, grain=14) // 6 + 90
    for sprite, (x, y, w, h) in layers:
        sx, sy = w / sprite.shape[1], h / sprite.shape[0]
        place = np.array([[sx, 0, x + (sx - 1) / 2], [0, sy, y + (sy - 1) / 2]])
        drawn = cv2.warpAffine(sprite, place, size, borderMode=cv2.BORDER_REPLICATE)
        cover = cv2.warpAffine(np.ones(sprite.shape[:2], np.float32), place, size)
        image = cv2.blendLinear(drawn, image, cover, 1 - cover)
    return image


def walk(count, start=(50, 75), velocity=(1.5, 0.5), size=(28, 40), growth=1.0):
    """Boxes whose centre moves steadily, and whose size ends `growth` times as large."""
    return [
        Box.around(*np.add(start, np.multiply(velocity, n)), *np.multiply(size, scale))
        for n, scale in enumerate(np.geomspace(1, growth, count))
    ]


def film(boxes, sprite=TARGET, size=SIZE):
    return [picture((sprite, box), size=size) for box in boxes]


def follow(name: str, images: Iterable, box, **settings):
    """The tracks after the first frame."""
    return run(make_tracker(name, **settings), images, box)


def run(tracker, images, box):
    first, *rest = images
    tracker.init(Frame(first), box)
    return [tracker.update(Frame(image)) for image in rest]


def last_overlap(tracks: Sequence, boxes: Sequence) -> float:
    return float(iou(tracks[-1].box, boxes[-1]))
