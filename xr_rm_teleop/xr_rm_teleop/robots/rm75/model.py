"""The RM75's URDF for each flange variant and tool, and its singularities."""

import math
from collections.abc import Sequence

from act_lifecycle.errors import Refusal
from xr_rm_teleop.robots.urdf import packaged_robot, with_tool

# From the wrist centre to the flange face (d7). The variants differ in nothing else that kinematics can see.
FLANGE_OFFSET_M = {"B": 0.144, "ZF": 0.153, "6F": 0.1725, "6FB": 0.1612, "B-V": 0.1668, "6FB-V": 0.184}
_HOME_CLEARANCE_DEG = 20


def known_variant(variant: str) -> str:
    """For the settings that name one."""
    if variant not in FLANGE_OFFSET_M:
        raise ValueError(f"got {variant!r:.60}; use one of {', '.join(FLANGE_OFFSET_M)}")
    return variant


def rm75_urdf(variant: str = "B", tool_length_m: float = 0.0) -> str:
    """URDF text with a fixed link `tcp`, `tool_length_m` along the flange's +z."""
    if variant not in FLANGE_OFFSET_M:
        raise Refusal(f"RM75 variant {variant!r} is unknown; use one of {', '.join(FLANGE_OFFSET_M)}")
    robot = packaged_robot("rm75")
    for origin in robot.iterfind("joint[@name='joint7']/origin"):
        origin.set("xyz", f"0 {-FLANGE_OFFSET_M[variant]} 0")
    return with_tool(robot, "link7", tool_length_m)


def rm75_singularity(joints_deg: Sequence[float]) -> str:
    """Why this pose is too near a singularity to be home. Empty if it is not."""
    limit_deg = _HOME_CLEARANCE_DEG
    for number in (4, 6):
        if abs(angle := joints_deg[number - 1]) < limit_deg:
            return f"the pose is singular: joint {number} is at {angle:.0f} degrees, need {limit_deg} from zero"
    if math.hypot(joints_deg[1], abs(joints_deg[2]) - 90) < limit_deg:
        return f"the pose is singular: joints 2 and 3 are within {limit_deg} degrees of 0 and 90"
    return ""
