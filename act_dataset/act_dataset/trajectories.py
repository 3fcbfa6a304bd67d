"""Converts many Cartesian actions at once. Apart from `poses`, so that only its users pay for importing SciPy."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from act_dataset.rotations import Vector


def si_poses(poses: ArrayLike) -> Vector:
    """From mm and fixed-axis degrees to metres and qx qy qz qw. For one pose, or a row for each."""
    given = np.asarray(poses, float)
    quaternions = Rotation.from_euler("xyz", given[..., 3:6], degrees=True).as_quat()
    return np.concatenate([given[..., :3] / 1e3, quaternions], axis=-1)
