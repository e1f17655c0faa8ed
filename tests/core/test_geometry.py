import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from followsim import Box, InputError, Pose, Track, make_controller
from followsim.core.geometry import iou

number = st.floats(-50, 50)
box = st.builds(Box, *[st.integers(0, 20)] * 4)


@given(st.builds(Pose, number, number, number), number, number)
def test_to_base_undoes_from_base(pose, x, y):
    assert pose.to_base(pose.from_base((x, y))) == pytest.approx((x, y), abs=1e-9)


@given(box, box)
def test_iou_counts_pixels(first, second):
    masks = np.zeros((2, 40, 40), bool)
    for mask, (x, y, w, h) in zip(masks, (first, second), strict=True):
        mask[y : y + h, x : x + w] = True
    assert iou(first, second) == pytest.approx(masks.all(0).sum() / max(masks.any(0).sum(), 1))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("pdi", {}, "unknown controller 'pdi'; choose from: .*pid"),
        ("band", {"sped": 1}, r"unknown key 'sped' \(known: speed"),
        ("band", {"speed": -1}, "speed: .*greater than 0, got -1"),
        ("band", {"speed": float("nan")}, "speed: .*finite"),
    ],
)
def test_a_wrong_name_or_setting_lists_what_is_valid(name, settings, message):
    with pytest.raises(InputError, match=message):
        make_controller(name, **settings)


def test_a_track_takes_any_four_numbers_as_its_box():
    assert Track((1, 2, 30, 40), 1.0, "tracking").box.centre == (16, 22)
