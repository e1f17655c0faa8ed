"""Smooths the target's measured positions into a position and a velocity."""

import numpy as np

from followsim.core.geometry import Array, Point

_FASTEST = 2.2
_JUMP = 0.7
"""A step longer than this is another surface in the box, not the person moving."""
_FORGET_AFTER = 1.0


class MotionEstimate:
    """A critically damped alpha-beta filter in the odometry frame."""

    def __init__(self, smoothing: float = 0.25) -> None:
        self._smoothing = smoothing
        self.position, self.velocity = np.zeros(2), np.zeros(2)
        self.stamp = -np.inf

    def at(self, time: float) -> Array:
        return self.position + self.velocity * min(time - self.stamp, _FORGET_AFTER)

    def update(self, position: Point, stamp: float) -> None:
        dt = stamp - self.stamp
        if dt <= 0:
            return
        error = position - self.at(stamp)
        if dt > _FORGET_AFTER or np.hypot(*error) > _JUMP:
            self.position, self.velocity = np.array(position), np.zeros(2)
        else:
            fading = np.exp(-dt / self._smoothing)
            self.position = self.at(stamp) + (1 - fading**2) * error
            self.velocity = self.velocity + (1 - fading) ** 2 / dt * error
            self.velocity *= min(1, _FASTEST / max(np.hypot(*self.velocity), 1e-9))
        self.stamp = stamp
