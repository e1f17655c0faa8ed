"""A tracker of your own: it takes the nearest thing of a person's width in the depth image.

It remembers nothing about whom it follows, so anyone who steps in front takes over.
"""

import numpy as np

from followsim import Box, Frame, Track


class NearestPerson:
    def __init__(self, min_width: float = 0.2, max_width: float = 0.8, height: float = 1.72):
        self.min_width, self.max_width, self.height = min_width, max_width, height

    def init(self, frame: Frame, box: Box) -> None:
        self.box = box

    def update(self, frame: Frame) -> Track:
        people = list(self.people(frame))
        if not people:
            return Track(self.box, 0.0, "lost")
        _, self.box = min(people)
        return Track(self.box, 1.0, "tracking")

    def people(self, frame: Frame):
        """Yield (range, box) for each piece of a slice at the camera's height that fits a body."""
        camera = frame.camera
        horizon = round(camera.cy - camera.fy * np.tan(np.radians(camera.mount.pitch_deg)))
        ranges = np.median(frame.depth[horizon - 4 : horizon + 5], axis=0)
        columns = np.flatnonzero(ranges)
        breaks = (abs(np.diff(ranges[columns])) > 0.2) | (np.diff(columns) > 10)
        for piece in np.split(columns, np.flatnonzero(breaks) + 1) if len(columns) else ():
            distance = float(np.median(ranges[piece]))
            width_px, px_per_m = float(piece[-1] + 1 - piece[0]), camera.fx / distance
            if self.min_width <= width_px / px_per_m <= self.max_width:
                top = horizon - (self.height - camera.mount.height) * px_per_m
                box = Box(float(piece[0]), top, width_px, self.height * px_per_m)
                yield distance, box.clipped(camera.width, camera.height)
