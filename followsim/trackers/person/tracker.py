"""The person tracker: one frame's path through the other modules of this package."""

import math

import numpy as np

from followsim.core.errors import InputError
from followsim.core.frame import Camera, Frame
from followsim.core.geometry import Array, Box, Point, Pose, iou
from followsim.core.track import Bystander, Track, TrackState
from followsim.perception.cloud import pixel_to_base
from followsim.perception.ranging import depth_from_size, nearest_surface
from followsim.trackers.base import FRAME_PERIOD, checked_box, checked_image
from followsim.trackers.blocks.patch import to_rgb
from followsim.trackers.person.bodies import BodyFinder, Sighting
from followsim.trackers.person.bridge import Bridge
from followsim.trackers.person.ground import Ground
from followsim.trackers.person.identity import Identity
from followsim.trackers.person.people import People, Trace
from followsim.trackers.person.settings import PersonSettings
from followsim.trackers.person.view import View
from followsim.trackers.person.whereabouts import Whereabouts

_FOCAL_PER_WIDTH = 0.9
"""Assumed without a camera model: 58 degrees across, as on most depth cameras."""
_STATURE = 1.7
_SEEN, _STILL_SEEN = 0.4, 0.3
"""Shares of the body that must show for `tracking` to begin, and to go on."""
_BLINK = 0.11
"""The target may be missed this long before it counts as hidden."""
_GLIMPSE_WITHIN = 0.6


class PersonTracker:
    def __init__(self, settings: PersonSettings) -> None:
        self.settings = settings
        self._track: Track | None = None

    def init(self, frame: Frame, box: Box) -> None:
        image = checked_image(frame)
        box = checked_box(box, image)
        self._time, self._stamp = 0.0, frame.stamp
        self._bridge = Bridge()
        self._bridge.remember(image, box, self._time)
        self._track = Track(box, 1.0, "tracking")
        self._ground: Ground | None = None
        if (depth := _checked_depth(frame, image)) is not None:
            self._choose(frame, image, depth, box)

    def update(self, frame: Frame) -> Track:
        if self._track is None:
            raise InputError("update() was called before init(frame, box)")
        image = checked_image(frame)
        depth = _checked_depth(frame, image)
        dt = FRAME_PERIOD
        if frame.stamp is not None and self._stamp is not None:
            if frame.stamp == self._stamp:
                return self._track
            if 0 < frame.stamp - self._stamp < math.inf:
                dt = float(frame.stamp - self._stamp)
        self._stamp, self._time = frame.stamp, self._time + dt
        if self._ground is None or depth is None:
            self._track = self._bridge.follow(image, self._time)
        else:
            self._track = self._follow(self._ground, frame, image, depth, dt)
        return self._track

    def _choose(self, frame: Frame, image: Array, depth: Array, box: Box) -> None:
        """Start on the body that fills `box`."""
        height, width = depth.shape
        focal = _FOCAL_PER_WIDTH * width
        camera = frame.camera or Camera(width, height, focal, focal, width / 2, height / 2)
        self._ground = ground = Ground(camera, depth, trusted=frame.camera is not None)
        surface = nearest_surface(depth, Box.around(*box.centre, box.w * 0.7, box.h * 0.7))
        z = surface or depth_from_size(box, camera)
        if surface and box.y > 2:
            crown = pixel_to_base(ground.camera) @ (box.centre[0] * z, box.y * z, z, 1)
            ground.see_head(z, float(crown[2]))
        self._finder, self._people = BodyFinder(), People(self.settings.acceleration)
        self._identity = Identity(self.settings)
        view = View(ground.camera, _pose(frame))
        bodies = self._finder.find(depth, _colour(image), view, None).bodies
        self._people.update([body for body in bodies if body.upright], self._time, FRAME_PERIOD)
        fits = {
            trace: float(iou(view.shown(trace.body.box), box)) - 0.3 * abs(trace.body.ahead - z)
            for trace in self._people.traces
        }
        chosen = max(fits, key=fits.__getitem__, default=None)
        self._place, self._velocity = view.place(box.centre[0], z), (0.0, 0.0)
        self._seen, self._unseen = self._time, None
        if chosen is not None and fits[chosen] > 0:
            self._identity.trace, self._place = chosen, chosen.place
            self._identity.portrait.learn(chosen, self._time)
        self._track = Track(box, 1.0, "tracking", self._place)

    def _follow(self, ground: Ground, frame: Frame, image: Array, depth: Array, dt: float) -> Track:
        time, view, identity = self._time, View(ground.camera, _pose(frame)), self._identity
        hint = self._unseen.place if self._unseen else None
        sighting = self._finder.find(depth, _colour(image), view, hint)
        self._sighting = sighting
        self._people.update([body for body in sighting.bodies if body.upright], time, dt)
        identity.update(self._people.traces, self._unseen, time, dt)
        people = [t for t in self._people.traces if t.is_person and t.seen == time]
        feet = [(t.body.ahead, t.body.feet) for t in people if not math.isnan(t.body.feet)]
        ground.update(time, sighting.cloud, feet)
        trace = identity.trace
        if trace is not None and time - trace.seen < _BLINK:
            return self._report_seen(trace, view, image)
        return self._report_unseen(view, sighting, dt)

    def _report_seen(self, trace: Trace, view: View, image: Array) -> Track:
        assert self._track is not None
        body, time = trace.body, self._time
        self._place, self._seen, self._unseen = trace.expected(time), time, None
        if body.share > _SEEN:
            self._velocity = trace.velocity
        whole = trace.seen == time and body.share > 0.7 and body.alone
        box = body.box if whole else view.box(self._place, self._stature)
        if whole:
            self._bridge.remember(image, view.shown(box), time)
        needed = _STILL_SEEN if self._track.state == "tracking" else _SEEN
        state: TrackState = "tracking" if body.share > needed else "occluded"
        confidence = self._identity.confidence * min(body.share / 0.7, 1)
        return Track(view.shown(box), confidence, state, self._place, self._others())

    def _report_unseen(self, view: View, sighting: Sighting, dt: float) -> Track:
        unseen = self._unseen = self._unseen or Whereabouts(self._place, self._velocity, self._seen)
        lost = self._time - self._seen > self.settings.lost_after
        if not lost:
            unseen.advance(dt, view, sighting.open_to)
            for body in sighting.bodies:
                near = math.dist(body.place, unseen.place) < _GLIMPSE_WITHIN
                if near and body.share < 0.6 and self._identity.clothes(body.look) >= 0:
                    unseen.glimpse(body.place, dt)
        box = view.shown(view.box(unseen.place, self._stature))
        return Track(box, 0.0, "lost" if lost else "occluded", unseen.place, self._others())

    @property
    def _stature(self) -> float:
        stature = self._identity.portrait.stature
        return _STATURE if math.isnan(stature) else stature

    def _others(self) -> tuple[Bystander, ...]:
        return tuple(
            Bystander(trace.expected(self._time), trace.velocity)
            for trace in self._people.traces
            if trace.is_person and trace is not self._identity.trace
        )


def _pose(frame: Frame) -> Pose:
    return frame.odometry.pose if frame.odometry else Pose()


def _checked_depth(frame: Frame, image: Array) -> Array | None:
    if frame.depth is not None and np.shape(frame.depth) != image.shape[:2]:
        raise InputError(
            f"Frame.depth must be registered to Frame.rgb, so of shape {image.shape[:2]}; "
            f"got {np.shape(frame.depth)}"
        )
    return frame.depth


def _colour(image: Array) -> Array | None:
    """None for a blank image, in which everyone would look like the target."""
    sparse = image[:: max(len(image) // 12, 1), :: max(len(image) // 12, 1)]
    return to_rgb(image) if (sparse != sparse[0, 0]).any() else None
