"""One tool pose, in SI (metres, then qx qy qz qw) or in the Cartesian layout's mm and fixed-axis degrees."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from act_dataset.rotations import fixed_xyz_deg


def pose_values(pose: Any) -> tuple[float, ...]:
    """Of anything shaped like ROS's Pose message."""
    at, turn = pose.position, pose.orientation
    return at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w


def mm_and_degrees(pose: ArrayLike) -> tuple[float, ...]:
    si = np.asarray(pose, float)
    return (*si[:3] * 1e3, *fixed_xyz_deg(si[3:7]))
