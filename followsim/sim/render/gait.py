"""Poses a body for a moment of its walk."""

import math

import numpy as np

from followsim.core.geometry import Array
from followsim.core.jit import kernel

PELVIS, CHEST, THIGH, SHANK, FOOT, UPPER_ARM, FOREARM = range(7)
RIGHT = 5
"""Added to a left limb's bone to give the right one's."""
BONES = 12
_NORMAL_PACE = 1.34
# Joint angles at a normal pace, at each tenth of the cycle from heel strike.
_HIP = np.radians([25, 22, 12, 2, -8, -15, -10, 8, 24, 29, 25])
_KNEE = np.radians([3, 16, 15, 8, 4, 10, 38, 63, 54, 20, 3])
_ANKLE = np.radians([0, -5, 3, 7, 10, 6, -18, -10, 0, 2, 0])


@kernel
def _angle(table: Array, phase: float) -> float:
    place = phase % 1.0 * 10
    index = min(int(place), 9)
    return table[index] + (place - index) * (table[index + 1] - table[index])


@kernel
def _hinge(bones: Array, bone: int, parent: int, joint_z: float, angle: float) -> None:
    """Hang `bone` from its parent at height `joint_z`, swung forward by `angle`."""
    cos, sin = math.cos(angle), math.sin(angle)
    for row in range(3):
        x, y, z = bones[parent, row, 0], bones[parent, row, 1], bones[parent, row, 2]
        swung_z = cos * z - sin * x
        bones[bone, row, 0], bones[bone, row, 1] = cos * x + sin * z, y
        bones[bone, row, 2] = swung_z
        bones[bone, row, 3] = bones[parent, row, 3] + (z - swung_z) * joint_z


@kernel
def pose_skeleton(state: Array, bones: Array) -> None:
    """Fill (BONES, 3, 4) matrices from a state: x, y, heading, phase, pace and stature."""
    x, y, heading, phase, pace, stature = state[0], state[1], state[2], state[3], state[4], state[5]
    stride = min(math.sqrt(pace / _NORMAL_PACE), 1.2)
    twist = 0.07 * stride * math.cos(math.tau * phase)
    sway = 0.018 * stride * math.sin(math.tau * phase)
    bones.fill(0)
    for bone, yaw in ((PELVIS, heading - twist), (CHEST, heading + twist)):
        cos, sin = stature * math.cos(yaw), stature * math.sin(yaw)
        bones[bone, 0, 0], bones[bone, 0, 1], bones[bone, 0, 3] = (
            cos,
            -sin,
            x - sway * sin / stature,
        )
        bones[bone, 1, 0], bones[bone, 1, 1], bones[bone, 1, 3] = sin, cos, y + sway * cos / stature
        bones[bone, 2, 2] = stature
    lowest = np.inf
    for side in range(2):
        own, limb = phase + 0.5 * side, RIGHT * side
        swing = -0.28 * stride * math.cos(math.tau * own)
        for bone, parent, joint_z, angle in (
            (THIGH + limb, PELVIS + 0 * limb, 0.53, stride * _angle(_HIP, own)),
            (SHANK + limb, THIGH + limb, 0.285, -stride * _angle(_KNEE, own)),
            (FOOT + limb, SHANK + limb, 0.039, stride * _angle(_ANKLE, own)),
            (UPPER_ARM + limb, CHEST + 0 * limb, 0.8, swing - 0.04),
            (FOREARM + limb, UPPER_ARM + limb, 0.632, 0.2 + 0.2 * stride + 0.6 * swing),
        ):
            _hinge(bones, bone, parent, joint_z, angle)
        for heel_or_toe in (-0.04, 0.11):
            lowest = min(lowest, bones[FOOT + limb, 2, 0] * heel_or_toe + bones[FOOT + limb, 2, 3])
    for bone in range(BONES):
        bones[bone, 2, 3] -= lowest  # Standing on the lower foot makes the body bob.


@kernel
def pose_people(
    states: Array,
    glows: Array,
    spans: Array,
    rest: Array,
    normals: Array,
    bindings: Array,
    shading: Array,
    vertices: Array,
    lights: Array,
) -> None:
    """Move and light the vertices in each person's span. `shading` is key light, then ambient."""
    bones = np.empty((BONES, 3, 4), np.float32)
    for person in range(len(states)):
        pose_skeleton(states[person], bones)
        for vertex in range(np.uint64(spans[person, 0]), np.uint64(spans[person, 1])):
            first, second = np.uint32(bindings[vertex, 0]), np.uint32(bindings[vertex, 1])
            x, y, z = rest[vertex, 0], rest[vertex, 1], rest[vertex, 2]
            nx, ny, nz = normals[vertex, 0], normals[vertex, 1], normals[vertex, 2]
            lit = np.float32(0)
            for row in range(3):
                a = bones[first, row, 0] + bones[second, row, 0]
                b = bones[first, row, 1] + bones[second, row, 1]
                c = bones[first, row, 2] + bones[second, row, 2]
                d = bones[first, row, 3] + bones[second, row, 3]
                vertices[vertex, row] = np.float32(0.5) * (a * x + b * y + c * z + d)
                lit += shading[row] * (a * nx + b * ny + c * nz)
            shade = shading[3] + lit / (2 * states[person, 5])
            for channel in range(3):
                lights[vertex, channel] = shade * glows[person, channel]
