"""The deterministic safety layer that every command passes, on every driver."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from followsim.core.geometry import Array, Twist
from followsim.core.reading import Reading
from followsim.core.settings import Settings
from followsim.core.situation import Command, Scan
from followsim.core.specs import RobotSpec

_REACTION = 0.1
"""Seconds from a command to the base acting on it, the motors' own lag aside."""
_LONGEST_STEP = 0.1
_SLOWEST = 0.02


class GuardSettings(Settings):
    enabled: bool = True
    """Without it only the speed and acceleration limits remain. For simulation alone."""
    stop_margin: Annotated[float, Field(ge=0.05, le=2)] = 0.3
    """Free path kept ahead at a standstill. Less lets obstacles into the camera's blind range."""
    side_margin: Annotated[float, Field(ge=0, le=1)] = 0.05
    stale_after: Annotated[float, Field(gt=0, le=2)] = 0.3
    """The age of colour or depth, from capture, at which the robot stops."""
    reverse_speed: Annotated[float, Field(ge=0, le=0.3)] = 0.0
    """The camera cannot see behind. Raise it only for a base with a rear range finder."""


class Guard:
    def __init__(self, settings: GuardSettings, robot: RobotSpec) -> None:
        self._settings, self._robot = settings, robot
        self._last, self._time = Twist(), -1 / 30

    def check(self, wanted: Command, reading: Reading, scan: Scan) -> tuple[Command, bool]:
        """The command to apply, and whether the robot was held back for safety."""
        dt = min(max(reading.time - self._time, 0.0), _LONGEST_STEP)
        if reason := self._reason_to_stop(wanted.twist, reading):
            applied, overridden = Command(Twist(), reason), reading.halt is None
        else:
            applied, overridden = Command(self._limited(wanted.twist, dt), wanted.reason), False
            if self._settings.enabled:
                applied, overridden = self._kept_clear(applied, reading, scan, dt)
        self._last, self._time = applied.twist, reading.time
        return applied, overridden

    def _reason_to_stop(self, twist: Twist, reading: Reading) -> str | None:
        if reading.halt:
            return reading.halt
        if not (math.isfinite(twist.v) and math.isfinite(twist.w)):
            return "invalid command"
        stamps = (reading.frame.stamp, reading.frame.depth_stamp)
        oldest = min((stamp for stamp in stamps if stamp is not None), default=-math.inf)
        stale = reading.time - oldest > self._settings.stale_after
        return "stale frame" if stale and self._settings.enabled else None

    def _limited(self, twist: Twist, dt: float) -> Twist:
        robot, last = self._robot, self._last
        v = _clamp(twist.v, 0, robot.max_speed)
        slowing = abs(v) < abs(last.v) or v * last.v < 0
        v = _clamp(v, last.v, dt * (robot.max_braking if slowing else robot.max_acceleration))
        w = _clamp(twist.w, 0, robot.max_turn_rate)
        return Twist(v, _clamp(w, last.w, dt * robot.max_turn_acceleration))

    def _kept_clear(
        self, command: Command, reading: Reading, scan: Scan, dt: float
    ) -> tuple[Command, bool]:
        """Turning on the spot is always safe for a round base; only the speed is cut."""
        settings, (v, w) = self._settings, command.twist
        if v == 0:
            return command, False
        if v > 0 and scan.blind:
            return Command(Twist(0.0, w), "too close to see"), True
        points = reading.odometry.pose.to_base(scan.obstacles)
        if reading.echoes:
            points = np.vstack([points, reading.echoes])
        points[:, 0] *= math.copysign(1, v)
        half_width = self._robot.radius + settings.side_margin
        points = points[
            np.einsum("ij,ij->i", points, points)
            < (1.5 + v * v + half_width + settings.stop_margin) ** 2
        ]
        # The wheels lag, so the path lies between the commanded arc and the one being driven.
        moving = reading.odometry.twist
        free = free_path(points, w / v, half_width)
        if v > 0 and moving.v > 0.1:
            free = min(free, free_path(points, moving.w / moving.v, half_width))
        # Brake gently for the margin, but as hard as it takes to keep a third of it.
        gently = abs(self._last.v) - dt * self._robot.max_braking
        allowed = max(self._stoppable(free - settings.stop_margin), gently)
        allowed, reason = min(allowed, self._stoppable(free - settings.stop_margin / 3)), "obstacle"
        if v < 0 and settings.reverse_speed <= allowed:
            allowed, reason = settings.reverse_speed, "no blind reversing"
        if abs(v) <= allowed:
            return command, False
        return Command(Twist(math.copysign(allowed, v) + 0.0, w), reason), True

    def _stoppable(self, distance: float) -> float:
        """The speed from which the base stops within `distance`."""
        braking, delay = self._robot.max_braking, _REACTION + self._robot.motor_lag
        speed = math.sqrt((braking * delay) ** 2 + 2 * braking * max(distance, 0)) - braking * delay
        return speed if speed > _SLOWEST else 0.0


def _clamp(value: float, centre: float, reach: float) -> float:
    return float(min(max(value, centre - reach), centre + reach))


def free_path(points: Array, curvature: float, half_width: float) -> float:
    """How far a disc can drive along an arc before it touches one of the (M, 2) points."""
    if not len(points):
        return math.inf
    ahead, left = points[:, 0], points[:, 1] * math.copysign(1, curvature)
    # A tight turn is judged as a 0.5 m one: the robot would soon leave its little circle.
    radius = 1 / min(max(abs(curvature), 1e-4), 2.0)
    off_path = np.hypot(ahead, radius - left) - radius
    along = radius * np.arctan2(ahead, radius - left)
    hit = (np.abs(off_path) < half_width) & (along > 0)
    if not hit.any():
        return math.inf
    return max(float((along[hit] - np.sqrt(half_width**2 - off_path[hit] ** 2)).min()), 0.0)
