"""Each metric on a 20 s log whose answer is worked out beside it. The band is 1.7 to 2.7 m."""

import io
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from followsim import Box, InputError
from followsim.scoring import Steps, measure
from tests.scoring.logs import BYSTANDER, HIDDEN, NOWHERE, OUTSIDE, TARGET, UNSURE, metrics, steps

FAR = {"distance": 4.5}
WRONG = {"box": BYSTANDER}


def test_a_perfect_run():
    assert metrics() == approx(
        {"success": True, "failure": None, "score": 1, "in_band": 1, "band_error_m": 0}
        | {"on_target": 1, "visible": 1, "iou": 1, "bearing_rms_deg": 0, "occlusions": 0}
        | {"recovered": 0, "recovery_s": None, "wrong_person_s": 0, "contacts": 0}
        | {"min_gap_m": 1.5, "intrusion_s": 0, "jerk_rms": 0, "guard_s": 0}
    )


def test_distance_and_bearing():
    found = metrics((0, 4, {"distance": 3.2}), (4, 5, {"distance": 1.4}), (0, 5, {"bearing": 0.2}))
    assert found["in_band"] == approx(15 / 20)
    assert found["band_error_m"] == approx(math.sqrt((4 * 0.5**2 + 1 * 0.3**2) / 20))
    assert found["bearing_rms_deg"] == approx(math.degrees(0.2) / 2)
    assert found["score"] == approx(0.5 + 0.25 * 0.75 + 0.25)


def test_gaps_guard_and_jerk():
    near_target, near_other = {"gaps": (0.2, 3)}, {"gaps": (1.5, 0.44)}
    found = metrics((1, 2, near_target), (3, 5.5, near_other), (6, 7.2, {"overridden": True}))
    assert (found["min_gap_m"], found["intrusion_s"], found["guard_s"]) == approx((0.2, 2.5, 1.2))
    # v = 0.1 t^2 has a constant second derivative, 0.2.
    assert metrics(speed=lambda t: 0.1 * t * t, end=2)["jerk_rms"] == approx(0.2, rel=1e-3)


def test_a_contact_forfeits_the_time_left():
    found = metrics((5, 6, {"contact": "wall"}), end=5)
    assert (found["failure"], found["contacts"], found["score"]) == ("contact", 1, 0)
    assert (found["in_band"], found["on_target"], found["visible"]) == approx((0.25,) * 3)


def test_iou_is_averaged_while_the_target_is_clear():
    half = {"box": Box(100, 0, 25, 100)}
    found = metrics((0, 5, half), (5, 10, {"visibility": 0.4, "box": NOWHERE}))
    assert found["iou"] == approx((5 * 0.5 + 10) / 15)
    assert (found["visible"], found["on_target"]) == approx((1, 0.75))


OVERLAPPING = Box(110, 0, 50, 100)  # IoU 2/3 with the target


@pytest.mark.parametrize(
    ("changes", "on_target", "wrong"),
    [
        ({"box": OVERLAPPING, "bystander": OVERLAPPING}, 1, 0),
        ({"box": OVERLAPPING, "bystander": OVERLAPPING, "visibility": 0.4}, 0, 1),
        ({"box": OVERLAPPING, "bystander": OVERLAPPING, "width": 0.4}, 0, 1),
        ({"box": BYSTANDER, "bystander_visibility": 0.1}, 0, 0),
        ({"box": TARGET, "visibility": 0.1}, 1, 0),
        ({"box": Box(100, 0, 11, 100)}, 1, 0),
        ({"box": Box(100, 0, 9, 100)}, 0, 0),
        ({"box": Box(math.nan, 0, 9, 100)}, 0, 0),
    ],
)
def test_whom_a_box_belongs_to(changes, on_target, wrong):
    found = metrics(**changes)
    assert (found["on_target"], found["wrong_person_s"]) == approx((on_target, 20 * wrong))


def test_driving_after_a_bystander_counts_whatever_the_tracker_says():
    assert metrics((5, 10, WRONG | UNSURE))["wrong_person_s"] == 0
    assert metrics((5, 10, WRONG | UNSURE), speed=0.3)["wrong_person_s"] == approx(3)


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(5, 5.1, HIDDEN)], (0, 0, None)),
        ([(5, 5.2, HIDDEN)], (1, 1, 0)),
        ([(5, 7, {"visibility": 0.0})], (1, 1, 0)),
        ([(5, 7, HIDDEN), (7, 9, UNSURE)], (1, 1, 2)),
        ([(5, 7, HIDDEN), (7, 9.1, UNSURE)], (1, 0, None)),
        # Partly covered is not yet clear, so the clock starts at 10.
        ([(5, 7, HIDDEN), (7, 11, UNSURE), (7, 10, {"visibility": 0.4})], (1, 1, 1)),
        # 0.4 s on target is too short; the stretch from 8 counts.
        ([(5, 7, HIDDEN), (7.4, 8, UNSURE)], (1, 1, 1)),
        # Hidden again before recovering: one occlusion, timed from 9.
        ([(5, 7, HIDDEN), (7, 9.5, UNSURE), (8, 9, HIDDEN)], (1, 1, 0.5)),
        # Back at 8.8, in time, and hidden again at 9.2, before 0.5 s is up.
        ([(5, 7, HIDDEN), (7, 8.8, UNSURE), (9.2, 10, HIDDEN)], (1, 1, 0)),
        ([(5, 7, HIDDEN), (7, 10, UNSURE), (10, 11, HIDDEN)], (2, 1, 0)),
        (
            [(2, 3, HIDDEN), (5, 6, HIDDEN), (6, 6.3, UNSURE), (9, 11, UNSURE), (9, 10, HIDDEN)],
            (3, 3, 0.3),
        ),
        ([(5, 21, HIDDEN)], (1, 0, None)),
        ([(5, 7, OUTSIDE)], (0, 0, None)),
        ([(5, 7, OUTSIDE), (7, 12, UNSURE)], (1, 0, None)),
        ([(16.7, 21, HIDDEN)], (1, 0, None)),
        ([(17.1, 21, HIDDEN)], (0, 0, None)),
    ],
)
def test_occlusions_and_recovery(spans, expected):
    found = metrics(*spans)
    assert (found["occlusions"], found["recovered"], found["recovery_s"]) == approx(expected)


@pytest.mark.parametrize(
    ("spans", "failure"),
    [
        ([(5, 6, WRONG)], None),
        ([(5, 6.1, WRONG)], "wrong_person"),
        ([(5, 11, UNSURE)], None),
        ([(5, 11.1, UNSURE)], "off_target"),
        ([(5, 9, FAR)], None),
        ([(5, 9.1, FAR)], "out_of_reach"),
        ([(0, 20, {"distance": 3.99})], None),
        ([(2, 11.9, HIDDEN)], None),
        ([(2, 12, HIDDEN)], "lost"),
        ([(2, 7, HIDDEN), (7.4, 12, HIDDEN)], "lost"),
        ([(2, 7, HIDDEN), (7.5, 12, HIDDEN)], None),
        ([(17.5, 21, UNSURE)], None),
        ([(17.4, 21, UNSURE)], "lost_at_end"),
        ([(0, 21, WRONG | FAR)], "wrong_person"),
    ],
)
def test_each_rule_of_success_at_its_limit(spans, failure):
    found = metrics(*spans)
    assert (found["failure"], found["success"]) == (failure, failure is None)


def test_score():
    one_of_two = metrics((5, 7, HIDDEN), (7, 10, UNSURE), (10, 11, HIDDEN))
    assert one_of_two["score"] == approx(0.5 + 0.25 + 0.25 / 2)
    assert metrics((0, 10, UNSURE))["score"] == approx(0 + 0.25 + 0.25 * 0.5)
    assert metrics((5, 7, WRONG))["score"] == 0


def test_a_policy_without_boxes_is_judged_on_contact_and_reach():
    found = metrics((2, 15, {"visibility": 0.0}), state=None)
    assert found["success"] and found["visible"] == approx(7 / 20)
    null = {"failure", "on_target", "iou", "occlusions", "recovered", "recovery_s"}
    assert {key for key in found if found[key] is None} == null | {"wrong_person_s", "score"}
    assert metrics((17, 21, FAR), state=None)["failure"] == "lost_at_end"
    assert metrics(state=None, expects_boxes=True)["failure"] == "off_target"


def test_a_run_without_truth_reports_what_was_measured_since_the_choice():
    spans = [(0, 10, {"state": None}), (11, 13, {"distance": 3.2}), (14, 16, UNSURE)]
    found = metrics(*spans, (17, 17.1, UNSURE), truth=False, planned=None)
    assert {key: value for key, value in found.items() if value is not None} == approx(
        {"guard_s": 0, "measured_in_band": 0.59, "measured_tracking": 0.79, "measured_losses": 1}
        | {"measured_band_error_m": math.sqrt(2 * 0.25 / 7.9), "measured_longest_loss_s": 2}
    )


CHANGES = st.sampled_from([HIDDEN, OUTSIDE, UNSURE, WRONG, FAR, {"visibility": 0.3}, {"speed": 1}])
SPANS = st.lists(st.tuples(st.integers(0, 120), st.integers(1, 60), CHANGES), max_size=6).map(
    lambda spans: [(start / 10, (start + length) / 10, what) for start, length, what in spans]
)


@given(SPANS, st.sampled_from([0, 0.1, 12]))
def test_any_log_gives_sane_metrics_that_survive_saving(spans, end):
    log, file = steps(*spans, planned=12, end=end), io.BytesIO()
    found = measure(log)
    assert all(0 <= found[key] <= 1 for key in ("in_band", "on_target", "visible", "score"))
    assert found["recovered"] <= found["occlusions"] <= len(spans)
    log.save(file)
    file.seek(0)
    assert measure(Steps.load(file)) == json.loads(json.dumps(found, allow_nan=False))


@given(SPANS)
def test_metrics_do_not_depend_on_the_frame_rate(spans):
    slow, fast = (metrics(*spans, planned=12, end=12, rate=rate) for rate in (10, 30))
    assert slow | {"jerk_rms": 0} == approx(fast | {"jerk_rms": 0})


def test_a_cut_off_or_newer_log_is_refused(tmp_path):
    path = tmp_path / "steps.npz"
    with path.open("wb") as file:
        steps(end=1).save(file)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a whole step log"):
        Steps.load(path)
    np.savez(path, header=np.bytes_('{"format": "followsim.steps", "version": 2}'))
    with pytest.raises(InputError, match="version 1"):
        Steps.load(path)
