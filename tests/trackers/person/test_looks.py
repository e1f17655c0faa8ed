"""The evidence from looks, and the search for an unseen target."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from followsim.core.geometry import Pose
from followsim.trackers.person.looks import Gallery, blend, likeness, look_of_sums, no_look
from followsim.trackers.person.view import View
from followsim.trackers.person.whereabouts import Whereabouts
from tests.trackers.person.puppets import CAMERA, GREEN, NAVY, RED, TAN


def look(top, legs, light=(1, 1, 1)):
    colours = np.array([legs] * 3 + [top] * 3 + [(70, 45, 30)] * 2) * light
    return look_of_sums(10.0 * np.column_stack([colours, colours.sum(1) ** 2, np.ones(8)]))


@given(st.floats(0.65, 1.3), st.floats(-0.1, 0.1))
def test_light_changes_a_look_far_less_than_other_trousers_do(gain, warmth):
    light, known = gain * np.array([1 + warmth, 1, 1 - warmth]), look(RED, NAVY)[None]
    assert likeness(look(RED, NAVY, light), known).clothes > 3
    assert likeness(look(RED, TAN, light), known).clothes < -1


def test_what_was_not_seen_is_no_evidence():
    assert likeness(no_look(), look(RED, NAVY)[None])[:2] == (0, 0)
    assert Gallery().likeness(look(RED, NAVY))[:2] == (0, 0)


def test_a_gallery_keeps_the_first_view_through_any_number_of_others():
    gallery, rng = Gallery(), np.random.default_rng(0)
    gallery.learn(look(RED, NAVY))
    assert gallery.likeness(look(GREEN, NAVY)).clothes < 0
    for _ in range(80):
        gallery.learn(look(rng.uniform(90, 250, 3), TAN))
    gallery.learn(look(GREEN, NAVY))
    assert min(gallery.likeness(look(top, NAVY)).clothes for top in (RED, GREEN)) > 5


def test_a_view_without_legs_does_not_match_every_pair_of_trousers():
    gallery, cropped = Gallery(), look(RED, NAVY)
    cropped[:3] = np.nan
    gallery.learn(cropped)
    gallery.learn(look(RED, NAVY))
    assert gallery.likeness(look(RED, TAN)).clothes < -1


def test_blending_is_a_fading_weighted_mean():
    rng = np.random.default_rng(1)
    looks, weights = rng.normal(size=(6, 8, 4)), rng.uniform(0.5, 1, 6)
    mean, totals = no_look(), np.zeros(8)
    for new, weight in zip(looks, weights, strict=True):
        blend(mean, totals, new, weight, 0.8)
    faded = weights * 0.8 ** np.arange(5, -1, -1)
    assert mean == pytest.approx(np.average(looks, 0, faded))


def test_the_unseen_target_is_placed_in_the_shadow_it_walked_into():
    view, open_to = View(CAMERA, Pose()), np.full(160, 4.1)
    open_to[70:90] = 1.5
    unseen = Whereabouts((2.5, -0.1), np.array([0.0, 0.3]), 0.5, 0.0)
    for _ in range(60):
        unseen.advance(1 / 30, view, open_to, None)
    # Walking on would have brought it into plain view, 0.5 m to the left.
    assert abs(unseen.place[1]) < 0.35 and unseen.place[0] > 1.7
    at_the_edge, far_off = (unseen.expect(place, 2.0) for place in ((2.6, 0.3), (2.6, -3.5)))
    assert at_the_edge.log_density > far_off.log_density + math.log(20)
