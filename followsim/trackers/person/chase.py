"""One frame's path: find bodies, follow them, decide which is the target, and report."""

import math
from itertools import compress

import numpy as np

from followsim.core.frame import Camera, Frame
from followsim.core.geometry import Array, Box, Point, Pose, iou
from followsim.core.track import Bystander, Track, TrackState
from followsim.perception.cloud import pixel_to_base
from followsim.perception.ranging import nearest_surface
from followsim.trackers.base import FRAME_PERIOD
from followsim.trackers.person.bodies import Body, BodyFinder, Sighting
from followsim.trackers.person.ground import Ground
from followsim.trackers.person.identity import Identity
from followsim.trackers.person.people import People, Trace
from followsim.trackers.person.settings import PersonSettings
from followsim.trackers.person.spotting import Scene, Spotter
from followsim.trackers.person.view import View
from followsim.trackers.person.whereabouts import Whereabouts

_FOCAL_PER_WIDTH = 0.9
"""Assumed without a camera model: 58 degrees across, as on most depth cameras."""
_SEEN, _STILL_SEEN, _IN_FULL = 0.4, 0.33, 0.7
"""Shares of the body that must show for `tracking` to begin, to go on, and to trust its outline."""
_BLINK = 0.11
"""The target may be missed this long before it counts as hidden."""
_QUICKLY, _SLOWLY = 0.1, 0.6
_PACE_FADING = 0.05
_SAME_PERSON = 0.5
_MORE_OF_IT = 0.3
"""Colour takes over from depth where it shows this much more of the body."""
_MISFIT_PER_METRE = 0.1
"""What a body's being off the box's range costs it, in IoU."""


class Chase:
    def __init__(self, settings: PersonSettings, frame: Frame, depth: Array) -> None:
        self._settings = settings
        height, width = depth.shape
        focal = _FOCAL_PER_WIDTH * width
        camera = frame.camera or Camera(width, height, focal, focal, width / 2, height / 2)
        self._ground = Ground(camera, depth, trusted=frame.camera is not None)
        self._finder, self._people = BodyFinder(), People(settings.acceleration)
        self._identity = Identity(settings)
        self._spotter = Spotter(self._identity.portrait)
        self._unseen: Whereabouts | None = None
        self._velocity, self._pace, self._state = np.zeros(2), 0.0, "tracking"
        self.in_full_view = False

    def choose(
        self, frame: Frame, rgb: Array | None, depth: Array, box: Box, time: float, least_fit: float
    ) -> Point | None:
        """Make the body that fills `box` the target, if there is one, and return its place."""
        z = nearest_surface(depth, Box.around(*box.centre, 0.7 * box.w, 0.7 * box.h))
        if z is None:
            return None
        rows = (box.y, box.y + box.h)
        rise = pixel_to_base(self._ground.camera)[2]
        ends = (rise @ (0, y * z, z, 1) if 2 < y < len(depth) - 2 else math.nan for y in rows)
        self._ground.see_person(z, *map(float, ends))
        view = self._view(frame)
        bodies = self._finder.find(depth, rgb, view, None).bodies
        self._people.update([b for b in bodies if b.upright], view.pose[:2], time, FRAME_PERIOD)
        fits = {
            trace: float(iou(view.shown(trace.body.box), box))
            - _MISFIT_PER_METRE * abs(trace.body.ahead - z)
            for trace in self._people.traces
        }
        chosen = max(fits, key=fits.__getitem__, default=None)
        if chosen is None or fits[chosen] < least_fit:
            return None
        self._identity.trace, self._place, self._seen = chosen, chosen.place, time
        chosen.contested = -math.inf  # The choice is trusted over looks that are still settling.
        self._identity.portrait.learn(chosen, time)
        return chosen.place

    def follow(
        self, frame: Frame, rgb: Array | None, depth: Array, time: float, dt: float
    ) -> Track:
        view, people, identity = self._view(frame), self._people, self._identity
        sighting = self._finder.find(depth, rgb, view, self._unseen.place if self._unseen else None)
        bodies = [body for body in sighting.bodies if body.upright]
        scene = (
            Scene(rgb, depth, view)
            if rgb is not None and self._settings.use_colour_search
            else None
        )
        if scene:
            bodies = self._with_figure(bodies, scene, sighting.open_to, time)
        people.update(bodies, view.pose[:2], time, dt, identity.trace)
        identity.update(people.traces, self._unseen, time, dt)
        standing = [trace.body for trace in people.traces if trace.is_person and trace.seen == time]
        feet = [(body.ahead, body.feet) for body in standing if not math.isnan(body.feet)]
        if change := self._ground.update(time, sighting.cloud, feet):
            identity.relevel(*change)
        self.in_full_view = False
        if identity.trace is not None and time - identity.trace.seen < _BLINK:
            box, confidence, state = self._seen_at(identity.trace, view, time, dt)
            if scene and self.in_full_view:
                self._spotter.calibrate(scene, identity.trace.body, time)
        else:
            box, confidence, state = self._unseen_at(sighting, view, time, dt)
        self._state = state
        others = tuple(
            Bystander(trace.expected(time), trace.velocity)
            for trace in people.traces
            if trace.is_person and trace is not identity.trace
        )
        return Track(view.shown(box), confidence, state, self._place, others)

    def _view(self, frame: Frame) -> View:
        return View(self._ground.camera, frame.odometry.pose if frame.odometry else Pose())

    def _with_figure(
        self, bodies: list[Body], scene: Scene, open_to: Array, time: float
    ) -> list[Body]:
        """`bodies`, and the target as found in colour if depth has too little of it."""
        figures = (t for t in self._people.traces if not t.body.ranged and time - t.seen < _BLINK)
        trace = self._identity.trace or max(figures, key=lambda t: t.born, default=None)
        place = trace.expected(time) if trace else None
        solid = [body.place for body in bodies if body.share > _IN_FULL]
        if self._unseen is not None and self._identity.trace is None:
            place = self._spotter.likeliest(scene, self._unseen.guesses(scene.view, open_to), place)
        if place is None or _near_any(place, solid):
            return bodies
        figure = self._spotter.near(scene, place)
        if figure is None or _near_any(figure.place, solid):
            return bodies
        parts = [math.dist(body.place, figure.place) < _SAME_PERSON for body in bodies]
        if any(body.share > figure.share - _MORE_OF_IT for body in compress(bodies, parts)):
            return bodies
        return [figure, *(body for body, part in zip(bodies, parts, strict=True) if not part)]

    def _seen_at(
        self, trace: Trace, view: View, time: float, dt: float
    ) -> tuple[Box, float, TrackState]:
        body = trace.body
        self._place, self._seen, self._unseen = trace.expected(time), time, None
        # A velocity from few frames, from slivers or from guessed ranges is taken up slowly.
        sure = body.ranged and body.share > _IN_FULL and trace.watched > _QUICKLY
        rate = min(dt / (_QUICKLY if sure else _SLOWLY), 1)
        self._velocity += rate * (np.array(trace.velocity) - self._velocity)
        if sure:
            self._pace = max(math.hypot(*self._velocity), self._pace - _PACE_FADING * dt)
        self.in_full_view = trace.seen == time and body.share > _IN_FULL and body.ranged
        box = (
            body.box
            if self.in_full_view and body.alone
            else view.box(self._place, self._identity.portrait.height)
        )
        needed = _STILL_SEEN if self._state == "tracking" else _SEEN
        confidence = self._identity.confidence * min(body.share / _IN_FULL, 1)
        return box, confidence, "tracking" if body.share > needed else "occluded"

    def _unseen_at(
        self, sighting: Sighting, view: View, time: float, dt: float
    ) -> tuple[Box, float, TrackState]:
        if self._unseen is None:
            self._unseen = Whereabouts(self._place, self._velocity, self._pace, self._seen)
        unseen = self._unseen
        suspect = self._identity.suspect
        glimpse = suspect.place if suspect else self._glimpse(sighting.bodies, unseen.place)
        unseen.advance(dt, view, sighting.open_to, glimpse)
        lost = time - self._seen > self._settings.lost_after
        if suspect or not lost:
            self._place = suspect.place if suspect else unseen.place
        return (
            view.box(self._place, self._identity.portrait.height),
            0.0,
            "lost" if lost else "occluded",
        )

    def _glimpse(self, bodies: list[Body], expected: Point) -> Point | None:
        """The place of a scrap, such as a leg seen past someone else, that may be the target's."""
        whole = [body.place for body in bodies if body.upright and body.share > _IN_FULL]
        for body in bodies:
            near = _near_any(body.place, [expected]) and not _near_any(body.place, whole)
            if near and self._identity.portrait.gallery.likeness(body.look).clothes > -1:
                return body.place
        return None


def _near_any(place: Point, others: list[Point]) -> bool:
    return any(math.dist(place, other) < _SAME_PERSON for other in others)
