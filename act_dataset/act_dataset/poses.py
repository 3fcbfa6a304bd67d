"""Tool poses in the CR5's units (mm and fixed-axis degrees), and in SI (metres, then qx qy qz qw)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from act_dataset.rotations import Vector, fixed_xyz_deg


def pose_values(pose: Any) -> tuple[float, ...]:
    """Of anything shaped like ROS's Pose message."""
    at, turn = pose.position, pose.orientation
    return at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w


def mm_and_degrees(pose: ArrayLike) -> tuple[float, ...]:
    si = np.asarray(pose, float)
    return (*si[:3] * 1e3, *fixed_xyz_deg(si[3:7]))


def si_poses(poses: ArrayLike) -> Vector:
    """One pose, or a row for each."""
    given = np.asarray(poses, float)
    halves = np.moveaxis(np.radians(given[..., 3:6]) / 2, -1, 0)
    (sx, sy, sz), (cx, cy, cz) = np.sin(halves), np.cos(halves)
    x, y = sx * cy * cz - cx * sy * sz, cx * sy * cz + sx * cy * sz
    z, w = cx * cy * sz - sx * sy * cz, cx * cy * cz + sx * sy * sz
    return np.concatenate([given[..., :3] / 1e3, np.stack([x, y, z, w], axis=-1)], axis=-1)
