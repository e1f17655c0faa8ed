"""Drives a model of the base through each sampled command sequence, and scores where it goes."""

import math
from typing import NamedTuple

import numpy as np

from followsim.core.geometry import Array
from followsim.core.jit import inlined, kernel

STEPS = 14
_PERSON_RADIUS = 0.25
_GUARD_REACH = 0.32
"""The guard stops the robot when this much of its path is not free, so plans avoid that too."""
_HARD_ROOM, _SOFT_ROOM = 0.08, 0.4
_ROUTE, _FACING, _OUT_OF_VIEW, _HEADING = 3.0, 0.5, 3.0, 0.6
_CRASH, _CRAMPED, _UNKNOWN, _INTRUSION, _CROWDING, _EFFORT = 150.0, 9.0, 1.0, 12.0, 4.0, 0.6
_RECKLESS, _COMMITTED_FOR = 30.0, 0.9
"""The cost of each m/s above the safe speed, over this first part of the horizon."""
_CREEP, _PER_METRE = 0.22, 1.4
"""The safe speed, in seconds of braking: beside someone, and for each metre of room."""
_SIDESTEP = 0.3


class Model(NamedTuple):
    """The base, and what is asked of it. All floats, so that the kernel compiles once."""

    step: float
    radius: float
    acceleration: float
    braking: float
    turn_acceleration: float
    response: float
    """Share of a gap between command and speed that the motors close in one step."""
    personal_space: float
    nearest: float
    """The least distance to keep from the target."""
    half_view: float
    view_weight: float
    urgency: float
    """Scales the pull of the route against comfort; never against a crash."""
    cell: float


@inlined
def _sample(grid: Array, u: float, v: float) -> float:
    u, v = min(max(u, 0.0), len(grid) - 1.001), min(max(v, 0.0), len(grid) - 1.001)
    i, j = int(u), int(v)
    low = grid[i, j] + (u - i) * (grid[i + 1, j] - grid[i, j])
    return low + (v - j) * (grid[i, j + 1] + (u - i) * (grid[i + 1, j + 1] - grid[i, j + 1]) - low)


@inlined
def _safe_speed(
    person: Array, x: float, y: float, cos: float, sin: float, ahead: float, model: Model
) -> float:
    """Near someone who may stop short, or out of view have stepped aside, `ahead` seconds on."""
    dx, dy, east, north, unseen = person[0] - x, person[1] - y, person[2], person[3], person[4]
    nearest = -(dx * east + dy * north) / (east * east + north * north + 1e-9)
    walked = min(max(nearest, 0.7 * ahead), unseen + ahead)
    dx, dy = dx + east * walked, dy + north * walked
    gap = math.sqrt(dx * dx + dy * dy) - model.radius - _PERSON_RADIUS
    room = max(gap - _SIDESTEP * min(unseen, 0.8), 0.0) + 2 * max(-(dx * cos + dy * sin), 0.0)
    receding = max(east * cos + north * sin, 0.0) * max(0.6 - unseen, 0.0)
    return model.braking * (_CREEP + _PER_METRE * room) + receding


@kernel
def score(
    commands: Array,
    state: Array,
    model: Model,
    course: Array,
    people: Array,
    clearance: Array,
    doubt: Array,
) -> Array:
    """The cost of each of (K, STEPS, 2) command sequences. Places are from the grids' corner.

    `state`: x, y, yaw, speed, turn rate, and the last command's speed and turn rate.
    `course`: for each step, the route's point, the point to steer for, and the one to look at.
    `people`: bystanders' x, y and velocity when last seen, and the seconds since.
    """
    costs, dt = np.zeros(len(commands)), model.step
    for sample in range(len(commands)):
        x, y, yaw, v, w = state[0], state[1], state[2], state[3], state[4]
        sent_v, sent_w, cost = state[5], state[6], 0.0
        for step in range(STEPS):
            more_v, more_w = commands[sample, step, 0] - sent_v, commands[sample, step, 1] - sent_w
            cost += _EFFORT * (more_v * more_v + 0.5 * more_w * more_w)
            sent_v += min(max(more_v, -model.braking * dt), model.acceleration * dt)
            sent_w += min(max(more_w, -model.turn_acceleration * dt), model.turn_acceleration * dt)
            v, w = v + model.response * (sent_v - v), w + model.response * (sent_w - w)
            yaw += w * dt
            cos, sin = math.cos(yaw), math.sin(yaw)
            x, y = x + v * dt * cos, y + v * dt * sin

            cost += (
                model.urgency
                * _ROUTE
                * math.sqrt((x - course[step, 0]) ** 2 + (y - course[step, 1]) ** 2 + 0.04)
            )
            dx, dy = course[step, 2] - x, course[step, 3] - y
            cost += (
                course[step, 6]
                * _HEADING
                * (1 - (dx * cos + dy * sin) / math.sqrt(dx * dx + dy * dy + 0.01))
            )
            dx, dy = course[step, 4] - x, course[step, 5] - y
            distance = math.sqrt(dx * dx + dy * dy + 1e-6)
            # The chord stands in for the bearing's size, and is cheaper.
            aside = math.sqrt(max(2 - 2 * (dx * cos + dy * sin) / distance, 0.0))
            beyond = min(max(aside - model.half_view, 0.0), 0.3)
            cost += model.view_weight * (
                _FACING * aside * min(aside, 0.5) * 2 + _OUT_OF_VIEW * beyond
            )
            cost += _CROWDING * max(model.nearest - distance, 0.0) * v

            u, t = x / model.cell, y / model.cell
            room = _sample(clearance, u, t) - model.radius
            reach = _GUARD_REACH / model.cell
            room_ahead = _sample(clearance, u + reach * cos, t + reach * sin) - model.radius
            squeeze = max(_HARD_ROOM - room, 0.0) + 0.5 * max(_HARD_ROOM - room_ahead, 0.0)
            cost += model.urgency * _CRASH * squeeze * min(8 * v, 1.0)
            cost += _CRAMPED * max(1 - room / _SOFT_ROOM, 0.0) ** 2 * v
            cost += _UNKNOWN * _sample(doubt, u, t) * v * v
            ahead = (step + 1) * dt
            for person in range(len(people)):
                dx, dy = people[person, 0] - x, people[person, 1] - y
                east, north, unseen = people[person, 2], people[person, 3], people[person, 4]
                gap = math.sqrt(
                    (dx + east * (unseen + ahead)) ** 2 + (dy + north * (unseen + ahead)) ** 2
                )
                gap -= model.radius + _PERSON_RADIUS
                # People steer round a robot that stands still, so only moving near them costs.
                cost += (
                    _INTRUSION * max(model.personal_space - gap, 0.0) * v * (1 - 0.6 * step / STEPS)
                )
                if ahead < _COMMITTED_FOR:
                    safe = _safe_speed(people[person], x, y, cos, sin, ahead, model)
                    cost += model.urgency * _RECKLESS * max(v - safe, 0.0)
        costs[sample] = cost
    return costs
