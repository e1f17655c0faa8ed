"""Real Kinect clips, with a blank colour image and a mount that is not known."""

import os
import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from followsim import Box, Frame, make_tracker
from followsim.core.frame import Camera
from followsim.core.geometry import iou


@pytest.mark.parametrize("clip", ["new_student_center4", "studentcenter3.2"])
@pytest.mark.parametrize("camera", [Camera(640, 480, 575, 575, 320, 240), None])
def test_it_stays_with_the_chosen_person_through_crossings(clip, camera):
    """The clips have no truth. Another tracker's published boxes say which person is meant."""
    folder = Path(os.environ.get("FOLLOWSIM_DATA", ""), "depth", clip)
    if not folder.is_dir():
        pytest.skip("needs the depth clips under FOLLOWSIM_DATA")
    paths = sorted(folder.glob("depth/*.png"), key=lambda p: int(re.findall(r"\d+", p.name)[-1]))
    boxes = np.genfromtxt(folder / "published_tracker_boxes.txt", delimiter=",")[:, :4]
    boxes[:, 2:] -= boxes[:, :2]
    blank = np.zeros((480, 640, 3), np.uint8)
    depths = (cv2.imread(str(path), cv2.IMREAD_UNCHANGED) / np.float32(1000) for path in paths)
    frames = (Frame(blank, depth, camera) for depth in depths)
    tracker = make_tracker("person")
    tracker.init(next(frames), Box(*boxes[0]))
    tracks = [tracker.update(frame) for frame in frames]
    claimed = np.array([track.state == "tracking" for track in tracks])
    agreeing = iou([track.box for track in tracks], boxes[1:]) > 0.3
    assert claimed.mean() > 0.8 and agreeing[claimed].mean() > 0.85
    assert not claimed.all() and any(track.others for track in tracks)
