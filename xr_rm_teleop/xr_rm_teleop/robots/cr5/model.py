"""The Dobot CR5's URDF, and the poses at which its controller cannot tell which joints are meant."""

import math
from collections.abc import Sequence

import numpy as np

from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.robots.urdf import packaged_robot, with_tool

_UPPER_ARM_M, _FOREARM_M, _WRIST_M = 0.427, 0.357, 0.116
_HOME_CLEARANCE_DEG = 10


def cr5_urdf(tool_length_m: float = 0.0) -> str:
    """URDF text with a fixed link `tcp`, `tool_length_m` along the flange's +z."""
    return with_tool(packaged_robot("cr5"), "link6", tool_length_m)


def cr5_clearances(q: Array) -> dict[str, float]:
    """How far the arm is from each singularity, as the sine of an angle. The signs name the inverse solution."""
    _, q2, q3, q4, q5, _ = q.tolist()
    reach_m = _UPPER_ARM_M * math.sin(q2) + _FOREARM_M * math.sin(q2 + q3) + _WRIST_M * math.sin(q2 + q3 + q4)
    return {
        "the shoulder's singularity (the wrist above the base)": reach_m / _UPPER_ARM_M,
        "the elbow's singularity (joint3 straight)": math.sin(q3),
        "the wrist's singularity (joint5 straight)": math.sin(q5),
    }


def cr5_singularity(joints_deg: Sequence[float]) -> str:
    """Why this pose is too near a singularity to be home. Empty if it is not."""
    for name, clearance in cr5_clearances(np.radians(joints_deg)).items():
        if abs(clearance) < math.sin(math.radians(_HOME_CLEARANCE_DEG)):
            return f"the pose is within {_HOME_CLEARANCE_DEG} degrees of {name}"
    return ""
