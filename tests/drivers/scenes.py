"""Frames whose content is known without the simulator."""

import numpy as np

from followsim.core.frame import Camera, Frame
from followsim.core.specs import SENSORS, Mount


def open_floor(sensor="kinect_v2_sd", mount=None):
    """A bare floor, as far as the camera reaches."""
    camera = Camera.of(SENSORS.settings(sensor), mount or Mount())
    pitch = np.radians(camera.mount.pitch_deg)
    drop = (np.arange(camera.height) - camera.cy) / camera.fy * np.cos(pitch) + np.sin(pitch)
    rows = camera.mount.height / np.maximum(drop, 1e-6)
    depth = np.repeat(np.where(rows < camera.max_range, rows, 0)[:, None], camera.width, axis=1)
    rgb = np.full((camera.height, camera.width, 3), 128, np.uint8)
    return Frame(rgb, depth.astype(np.float32), camera, stamp=0.0, depth_stamp=0.0)
