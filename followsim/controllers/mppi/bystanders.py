"""Those the tracker sees, and those just out of view who may still be beside the robot."""

import math

import numpy as np

from followsim.core.geometry import Array
from followsim.core.situation import Situation

_REMEMBERED_FOR = 2.0
_SAME_PERSON = 0.6


class Bystanders:
    def __init__(self) -> None:
        self._people = np.zeros((0, 5))
        """x, y, velocity, and seconds since they were seen."""

    def update(self, situation: Situation, elapsed: float) -> Array:
        """(N, 4) places now, and velocities."""
        seen = np.reshape(
            [(*one.position, *one.velocity, 0.0) for one in situation.others], (-1, 5)
        )
        seen[:, :2] += seen[:, 2:4] * (situation.time - situation.stamp)
        old, camera = self._people, situation.camera
        if len(old):
            old[:, :2] += old[:, 2:4] * elapsed
            old[:, 4] += elapsed
            ahead, left = situation.scan.origin.to_base(old[:, :2]).T
            aside = np.abs(np.arctan2(left, ahead)) > 0.7 * math.atan(camera.width / 2 / camera.fx)
            apart = np.linalg.norm(old[:, None, :2] - seen[:, :2], axis=2) > _SAME_PERSON
            old = old[aside & apart.all(1) & (old[:, 4] < _REMEMBERED_FOR)]
        self._people = np.vstack([seen, old])
        return self._people[:, :4]
