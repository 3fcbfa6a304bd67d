"""The CR5 controller's own kinematics, from its DH table. It shares nothing with teleop's URDF, and so checks it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from xr_rm_sim.robots.servo import Joints

Frame = NDArray[np.float64]
"""A 4x4 transform, in metres."""

# d and a in metres, then the twist and the joint's offset in quarter turns.
_LINKS = (
    (0.147, 0, 1, 0),
    (0, -0.427, 0, -1),
    (0, -0.357, 0, 0),
    (0.141, 0, 1, -1),
    (0.116, 0, -1, 0),
    (0.105, 0, 0, 0),
)
_TOLERANCE = 1e-7
_MAX_STEP_RAD = 0.2
_MAX_STEPS = 60


def frame_of(pose: Sequence[float]) -> Frame:
    """From x, y, z in mm and rx, ry, rz in degrees about the fixed axes."""
    (cx, cy, cz), (sx, sy, sz) = np.cos(np.radians(pose[3:])), np.sin(np.radians(pose[3:]))
    return np.array(
        [
            [cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx, pose[0] / 1000],
            [sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx, pose[1] / 1000],
            [-sy, cy * sx, cy * cx, pose[2] / 1000],
            [0, 0, 0, 1],
        ]
    )


def pose_of(frame: Frame) -> list[float]:
    rz = math.atan2(frame[1, 0], frame[0, 0])
    ry = math.atan2(-frame[2, 0], math.hypot(frame[0, 0], frame[1, 0]))
    # From what rz leaves, so that the three agree even where ry is 90 degrees.
    row = math.cos(rz) * frame[1] - math.sin(rz) * frame[0]
    return [*(frame[:3, 3] * 1000).tolist(), *map(math.degrees, (math.atan2(-row[2], row[1]), ry, rz))]


def quaternion_of(frame: Frame) -> NDArray[np.float64]:
    """With w first, and not negative."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = frame[:3, :3].tolist()
    products = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    row = products[products.diagonal().argmax()]
    return np.asarray(row / math.copysign(math.hypot(*row), row[0]))


def flange(joints_rad: Sequence[float]) -> Frame:
    return _frames(joints_rad)[-1]


def solve(goal: Frame, near_rad: Joints) -> Joints | None:
    """The joints that put the flange there, found by Newton's method from `near_rad`."""
    joints = near_rad
    for _ in range(_MAX_STEPS):
        frames = np.array(_frames(joints))
        turn = 2 * quaternion_of(goal[:3, :3] @ frames[-1, :3, :3].T)[1:]
        error = np.concatenate([goal[:3, 3] - frames[-1, :3, 3], turn])
        if np.abs(error).max() < _TOLERANCE:
            return joints
        axes, levers = frames[:-1, :3, 2], frames[-1, :3, 3] - frames[:-1, :3, 3]
        jacobian = np.hstack([np.cross(axes, levers), axes]).T
        step = np.linalg.lstsq(jacobian, error, rcond=1e-6)[0]
        joints = tuple((joints + step * _MAX_STEP_RAD / max(np.abs(step).max(), _MAX_STEP_RAD)).tolist())
    return None


def _frames(joints_rad: Sequence[float]) -> list[Frame]:
    frames = [np.eye(4)]
    for angle, (d, a, twist, offset) in zip(joints_rad, _LINKS, strict=True):
        c, s = math.cos(angle + offset * math.pi / 2), math.sin(angle + offset * math.pi / 2)
        ct, st = 1 - abs(twist), twist
        link = np.array([[c, -s * ct, s * st, a * c], [s, c * ct, -c * st, a * s], [0, st, ct, d], [0, 0, 0, 1]])
        frames.append(frames[-1] @ link)
    return frames
