"""`controller=mppi`: choose a goal, find a route to it, and sample a way to drive the route."""

import math

import numpy as np

from followsim.controllers.motion import MotionEstimate
from followsim.controllers.mppi.bystanders import BODY, Bystanders
from followsim.controllers.mppi.rollout import STEPS, Model, score
from followsim.controllers.mppi.route import plan_route
from followsim.controllers.mppi.sampler import Sampler
from followsim.controllers.mppi.terrain import CELL, Terrain
from followsim.controllers.mppi.whereabouts import Whereabouts
from followsim.controllers.settings import MppiSettings
from followsim.core.geometry import Array, Twist
from followsim.core.situation import Command, Situation
from followsim.core.specs import RobotSpec

_SURVEY_EVERY = 0.09
_SEARCHING_AFTER = 3.0
_CLOSING_IN, _CLOSEST = 0.4, 0.7
"""While the target is hidden, the distance kept shrinks at this rate, down to this."""
_DETOUR_URGENCY = 12.0
"""How fast keeping the target in view loses weight when the way to it leads elsewhere."""
_LOOK_AHEAD = 0.7
_STALLED, _MOST_IMPATIENT = 0.12, 2.5
_RESTING = 0.03
_BRINK, _INCHING, _INCHING_FOR = 0.15, 0.1, 0.3
"""Someone within this of the camera's least range may already be nearer, unseen. The robot then
keeps to this speed, until this long after they have gone."""
_GUARDED = 0.25
"""Within this bearing, the guard sees to that."""


class MppiController:
    def __init__(self, settings: MppiSettings) -> None:
        self._settings = settings

    def reset(self, robot_spec: RobotSpec, seed: int) -> None:
        self._robot, self._rng = robot_spec, np.random.default_rng([seed, 11])
        self._sampler = Sampler(self._settings, robot_spec, self._rng)
        self._motion = MotionEstimate(smoothing=0.18)
        self._whereabouts: Whereabouts | None = None
        self._time: float | None = None
        self._surveyed, self._last = -math.inf, Twist()
        self._impatience, self._bystanders = 0.0, Bystanders()
        self._brushed = -math.inf

    def act(self, situation: Situation) -> Command:
        now, pose = situation.time, situation.odometry.pose
        if self._time is None:
            self._terrain, self._time, self._seen_at = Terrain(pose), now, now
            self._motion.update(situation.target.position, situation.stamp)
            self._terrain.tread(pose[:2], pose[:2])
        elapsed, self._time = now - self._time, now
        if situation.track.state == "tracking":
            self._observe(situation)
        hidden_for = now - self._seen_at
        if hidden_for > self._settings.search_time:
            self._last = Twist()
            return Command(self._last, "lost")
        self._bystanders.update(situation, elapsed)
        if now - self._surveyed >= _SURVEY_EVERY:
            self._survey(situation)
        twist = self._drive(situation, elapsed, hidden_for)
        if self._someone_at_the_brink(situation):
            self._brushed = now
        if now - self._brushed < _INCHING_FOR:
            twist = Twist(min(twist.v, _INCHING), twist.w)
        self._last = twist
        if twist.v < _RESTING:
            twist = Twist(0.0, twist.w if abs(twist.w) > _RESTING else 0.0)
        return Command(twist, self._reason(situation, twist, hidden_for))

    def _observe(self, situation: Situation) -> None:
        before, continuous = self._motion.position, self._whereabouts is None
        self._motion.update(situation.target.position, situation.stamp)
        if situation.target.source != "box_size":
            after = self._motion.position
            joined = continuous and math.dist(before, after) < 0.5
            self._terrain.tread(before if joined else after, after)
        self._seen_at, self._whereabouts = situation.time, None

    def _someone_at_the_brink(self, situation: Situation) -> bool:
        """Whether something tall is at the range's edge, and is neither mapped nor walking off."""
        scan = situation.scan
        ranges = scan.blocked if scan.sight is None else scan.sight
        near = ranges * np.cos(scan.bearings) < situation.camera.min_range + _BRINK
        near &= np.abs(scan.bearings) > _GUARDED
        if not near.any():
            return False
        bearings = scan.bearings[near]
        points = ranges[near, None] * np.c_[np.cos(bearings), np.sin(bearings)]
        points = scan.origin.from_base(points)
        leaving = np.linalg.norm(points[:, None] - self._bystanders.leaving(scan.origin), axis=2)
        return bool(((self._terrain.room(points) > 0.2) & (leaving > BODY).all(1)).sum() >= 2)

    def _goal(self, time: float) -> tuple[Array, Array]:
        """The target's place and velocity, or the best guess at them."""
        if self._whereabouts is None:
            return self._motion.at(time), self._motion.velocity
        return self._whereabouts.position, self._whereabouts.velocity

    def _survey(self, situation: Situation) -> None:
        """The slower half of the work: update the map, the guesses and the route."""
        scan, pose, terrain = situation.scan, situation.odometry.pose, self._terrain
        elapsed, self._surveyed = min(situation.time - self._surveyed, 0.3), situation.time
        seen = situation.track.state == "tracking"
        obstacles = self._bystanders.without_walkers(scan.obstacles)
        if seen:  # The target is the goal, not an obstacle.
            obstacles = obstacles[np.hypot(*(obstacles - situation.target.position).T) > BODY]
        if scan.blind:
            obstacles = np.vstack([obstacles, scan.origin.from_base([(0.4, -0.15), (0.4, 0.15)])])
        terrain.tread(pose[:2], pose[:2])
        terrain.survey(scan, situation.camera, obstacles, elapsed)
        if not seen:
            if self._whereabouts is None:
                self._whereabouts = Whereabouts(*self._goal(situation.time), self._rng)
            self._whereabouts.advance(elapsed, terrain, situation)
        goal, _ = self._goal(situation.time)
        standing = self._bystanders.standing
        berth = self._robot.radius + BODY + self._settings.personal_space
        self._route = plan_route(
            terrain, np.array(pose[:2]), goal, self._robot.radius, standing, berth
        )

    def _drive(self, situation: Situation, elapsed: float, hidden_for: float) -> Twist:
        robot, settings, terrain = self._robot, self._settings, self._terrain
        (pose, moving), camera, step = situation.odometry, situation.camera, self._sampler.step
        course = self._course(situation, hidden_for)
        # Held up for long, it will look away from the target and pass closer to things.
        stalled = self._wants_to_move and moving.v < _STALLED
        change = elapsed * (1.0 if stalled else -0.7)
        self._impatience = min(max(self._impatience + change, 0.0), _MOST_IMPATIENT)
        course[:, 6] *= 1 + 2 * self._impatience
        course[:, :6] -= np.tile(terrain.corner, 3)
        people = self._bystanders.sightings - (*terrain.corner, 0, 0, 0)
        state = np.array([*(pose[:2] - terrain.corner), pose.yaw, *moving, *self._last])
        model = Model(
            step,
            robot.radius,
            robot.max_acceleration,
            robot.max_braking,
            robot.max_turn_acceleration,
            response=1 - math.exp(-step / robot.motor_lag),
            personal_space=settings.personal_space,
            nearest=0.0 if hidden_for else situation.band.near + robot.mount.forward,
            half_view=0.6 * math.atan(camera.width / 2 / camera.fx),
            view_weight=settings.view_weight
            / (1 + _DETOUR_URGENCY * self._detour + 3 * self._impatience),
            urgency=1 + self._impatience,
            cell=CELL,
        )
        grids = (terrain.clearance, terrain.doubt)
        return self._sampler.improve(
            elapsed, lambda commands: score(commands, state, model, course, people, *grids)
        )

    def _course(self, situation: Situation, hidden_for: float) -> Array:
        """Where to be, what to steer for and what to look at, at each step of the horizon."""
        robot, band, here = self._robot, situation.band, situation.odometry.pose[:2]
        goal, velocity = self._goal(situation.time)
        route = np.vstack([here, self._route[1:-1], goal])
        legs = np.hypot(*np.diff(route, axis=0).T)
        lengths, straight = np.r_[0, np.cumsum(legs)], math.dist(here, goal)
        # A detour counts in part while the target is in view, since the band is a straight line.
        distance = lengths[-1] if hidden_for else straight + 0.4 * (lengths[-1] - straight)
        # The faster the target, the more room is left to stop in when it does.
        share = min(0.42 + 0.2 * math.hypot(*velocity), 0.7)
        wanted = band.near + share * (band.far - band.near) + robot.mount.forward
        wanted = max(wanted - _CLOSING_IN * hidden_for, _CLOSEST)
        receding = float(velocity @ (goal - route[-2])) / max(legs[-1], 0.3)
        receding = max(receding, 0.6 * math.hypot(*velocity)) if receding > -0.1 else receding

        step, travelled = self._sampler.step, np.empty(STEPS)
        along, speed = 0.0, situation.odometry.twist.v
        for index in range(STEPS):
            gap = distance + receding * index * step - along - wanted
            aim = min(max(receding + self._settings.catch_up * gap, 0.0), robot.max_speed)
            speed = min(aim, max(speed, 0.3) + 1.5 * robot.max_acceleration * step)
            travelled[index] = along = along + speed * step
        self._wants_to_move = travelled[-1] > 0.3
        self._detour = (lengths[-1] - straight) * min(max(distance - wanted, 0), 1)

        def on_route(at: Array) -> list[Array]:
            return [np.interp(at, lengths, route[:, 0]), np.interp(at, lengths, route[:, 1])]

        times = np.minimum(np.arange(1, STEPS + 1) * step, 1.2)
        look = goal[:, None] + velocity[:, None] * times
        urge = np.full(STEPS, min(travelled[-1], 1.0))
        # Held up, it steers for a nearer point: the way out of a tight spot may start sideways.
        steer = (travelled + _LOOK_AHEAD) / max(self._impatience * 1.4, 1)
        return np.column_stack([*on_route(travelled), *on_route(steer), *look, urge])

    def _reason(self, situation: Situation, twist: Twist, hidden_for: float) -> str:
        if situation.track.state != "tracking":
            return "searching" if hidden_for > _SEARCHING_AFTER else "occluded"
        if twist.v > 0:
            return "following"
        if self._wants_to_move and situation.target.distance > situation.band.far:
            return "blocked"
        return "too close" if situation.target.distance < situation.band.near else "in band"
