"""From one depth image to bodies, and to the camera's mount."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from followsim.core.geometry import Pose, iou
from followsim.core.specs import Mount
from followsim.perception.cloud import sample_cloud
from followsim.trackers.person.bodies import BodyFinder
from followsim.trackers.person.building import building_mask
from followsim.trackers.person.ground import Ground, survey
from followsim.trackers.person.looks import BAND_EDGES
from followsim.trackers.person.plan import NOBODY, group
from followsim.trackers.person.view import View
from tests.trackers.person.puppets import (
    CAMERA,
    GREEN,
    NAVY,
    RED,
    TAN,
    Puppet,
    Thing,
    pillar,
    shoot,
)

VIEW = View(CAMERA, Pose())


def bodies_in(frame):
    found = BodyFinder().find(frame.depth, frame.rgb, VIEW, None).bodies
    return sorted((body for body in found if body.upright), key=lambda body: body.place[1])


@settings(max_examples=25)
@given(st.floats(2.8, 4.0), st.floats(-0.4, 0.4), st.floats(1.5, 1.85), st.booleans())
def test_someone_in_plain_view_is_placed_and_measured(ahead, slope, stature, floor):
    frame, box = shoot([Puppet(ahead, slope * ahead, stature=stature)], floor=floor)
    (body,) = bodies_in(frame)
    assert math.dist(body.place, (ahead, slope * ahead)) < 0.08
    assert body.top == pytest.approx(stature, abs=0.05)
    assert body.human == 1 and body.share > 0.9
    assert iou(VIEW.shown(body.box), box) > 0.7


def test_people_who_touch_are_two():
    frame, _ = shoot([Puppet(3, -0.22), Puppet(3, 0.22)])
    assert [body.place[1] for body in bodies_in(frame)] == pytest.approx([-0.22, 0.22], abs=0.06)


@pytest.mark.parametrize("ahead", [1.2, 3.0])
def test_someone_who_brushes_a_wall_stands_alone(ahead):
    wall = Thing((0, 0.75, 0), (200, 0.2, 200))
    frame, _ = shoot([Puppet(ahead, 0.3), wall])
    (body,) = [body for body in bodies_in(frame) if body.share > 0.5]
    assert math.dist(body.place, (ahead, 0.3)) < 0.08


@pytest.mark.parametrize("ahead", [1.2, 2.2, 3.5])
def test_a_pillar_as_wide_as_a_person_is_no_body(ahead):
    assert bodies_in(shoot([pillar(ahead, 0)])[0]) == []


def test_a_bush_as_tall_as_a_person_is_not_human():
    (body,) = bodies_in(shoot([Thing((3, 0, 0.9), (0.35, 0.35, 0.8))])[0])
    assert body.human == -1


def test_a_cropped_body_is_found_but_its_stature_is_unknown():
    (body,) = bodies_in(shoot([Puppet(0.9)])[0])
    assert math.dist(body.place, (0.9, 0)) < 0.08
    assert math.isnan(body.top) and math.isnan(body.feet)


def test_a_half_covered_body_takes_no_colour_from_its_cover():
    (alone,) = bodies_in(shoot([Puppet(3)])[0])
    behind, _ = bodies_in(shoot([Puppet(3), Puppet(2, 0.2, GREEN, TAN)])[0])
    assert behind.share < 0.8
    assert abs(behind.place[1]) < 0.08
    seen = ~np.isnan(behind.look[:, 0]) & np.isin(np.arange(8), [1, 2, 4, 5])
    assert seen.sum() >= 2
    assert behind.look[seen] == pytest.approx(alone.look[seen], abs=0.02)


def test_bands_hold_the_log_colours_of_the_clothes():
    (body,) = bodies_in(shoot([Puppet(2.5)])[0])
    for height, colour in ((0.4, NAVY), (1.25, RED)):
        r, g, b = np.log(np.add(colour, 10.0))
        band = np.searchsorted(BAND_EDGES, height) - 1
        expected = [(r + g + b) / 3, r - b, g - (r + b) / 2, 0]
        assert body.look[band] == pytest.approx(expected, abs=1e-3)


def test_the_table_of_groups_agrees_with_the_labels():
    frame, _ = shoot([Puppet(2, -0.6), Puppet(3.5, 0.4), pillar(3, 1.5)])
    cloud = sample_cloud(frame.depth, CAMERA)
    building = building_mask(cloud)
    labels, table = group(cloud, building, 2 / CAMERA.fx, np.zeros((0, 2)))
    assert len(table) == 2 and building.any() and (labels[building] == NOBODY).all()
    for label, row in enumerate(table):
        i, j = np.nonzero(labels == label)
        assert row[:5].tolist() == [i.min(), i.max(), j.min(), j.max(), len(i)]


@settings(max_examples=15)
@given(st.floats(-12, 15), st.booleans())
def test_the_survey_finds_the_pitch_from_floor_or_wall(error_deg, floor):
    things = [] if floor else [Thing((3.2, 0, 0), (0.2, 200, 200))]
    frame, _ = shoot(things, floor=floor, mount=Mount(pitch_deg=10 + error_deg, height=0.8))
    lean = survey(sample_cloud(frame.depth, CAMERA))
    assert math.degrees(lean) == pytest.approx(5 + error_deg, abs=0.5)


def test_people_alone_give_no_survey():
    assert survey(sample_cloud(shoot([Puppet(1.5)], floor=False)[0].depth, CAMERA)) is None


def test_feet_find_the_pitch_where_the_floor_returns_nothing():
    blank = np.zeros((CAMERA.height, CAMERA.width), np.float32)
    ground, cloud = Ground(CAMERA, blank, trusted=True), sample_cloud(blank, CAMERA)
    for step in range(30):
        mount, ahead = ground.camera.mount, 2.0 + step % 3
        height = ahead * math.radians(8 - mount.pitch_deg) + mount.height - 1
        ground.update(step / 4, cloud, [(ahead, height)])
    assert ground.camera.mount.pitch_deg == pytest.approx(8, abs=0.5)


@given(st.floats(-9, 9), st.floats(-9, 9), st.floats(-4, 4))
def test_any_place_has_a_box_in_the_image(x, y, yaw):
    view = View(CAMERA, Pose(1, -2, yaw))
    box = view.shown(view.box((x, y), 1.7))
    assert min(box.w, box.h) > 0
    assert box.clipped(CAMERA.width, CAMERA.height) == pytest.approx(box)
