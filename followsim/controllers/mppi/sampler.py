"""Model predictive path integral control (Williams et al. 2017) over speed and turn rate."""

from collections.abc import Callable

import numpy as np

from followsim.controllers.mppi.rollout import STEPS
from followsim.controllers.settings import MppiSettings
from followsim.core.geometry import Array, Twist
from followsim.core.specs import RobotSpec

_KNOTS = 4


class Sampler:
    """Keeps a plan, and each frame improves it by a cost-weighted mean of variations on it."""

    def __init__(self, settings: MppiSettings, robot: RobotSpec, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings, rng
        self.step = settings.horizon / STEPS
        self._times = np.arange(STEPS) * self.step
        self._plan = np.zeros((STEPS, 2))
        self._low, self._high = (0, -robot.max_turn_rate), (robot.max_speed, robot.max_turn_rate)
        knots = np.linspace(0, 1, _KNOTS) ** 1.5 * self._times[-1]
        self._spline = np.array([np.interp(self._times, knots, row) for row in np.eye(_KNOTS)]).T
        # Small variations refine the plan, and large ones find another.
        self._spreads = np.geomspace(0.02, 0.5, settings.samples // 2)[:, None, None] * self._high
        # Stopping, and turning by some angle before going on, are always among the choices.
        early = self._times < settings.horizon / 3
        self._manoeuvres = self._high * np.array(
            [
                np.c_[np.where(early, first, then), early * turn]
                for first, then in ((0, 0), (0, 0.6), (0.6, 0.6))
                for turn in (0, -0.25, 0.25, -0.6, 0.6, -1, 1)
            ]
        )

    def improve(self, elapsed: float, score: Callable[[Array], Array]) -> Twist:
        plan = np.array(
            [np.interp(self._times + elapsed, self._times, row) for row in self._plan.T]
        ).T
        noise = self._rng.standard_normal((len(self._spreads), _KNOTS, 2)) * self._spreads
        noise = self._spline @ noise
        commands = np.concatenate([plan[None], plan + noise, plan - noise, self._manoeuvres])
        commands = np.minimum(np.maximum(commands, self._low), self._high)
        costs = score(commands)
        weights = np.exp((costs.min() - costs) / self._settings.temperature)
        self._plan = (weights @ commands.reshape(len(costs), -1)).reshape(STEPS, 2) / weights.sum()
        return Twist(*self._plan[0].tolist())
