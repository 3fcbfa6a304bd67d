"""The RM75's description, for each flange variant and tool."""

from act_lifecycle.errors import Refusal
from xr_rm_teleop.robots.urdf import packaged_robot, with_tool

# From the wrist centre to the flange face (d7). The variants differ in nothing else that kinematics can see.
FLANGE_OFFSET_M = {"B": 0.144, "ZF": 0.153, "6F": 0.1725, "6FB": 0.1612, "B-V": 0.1668, "6FB-V": 0.184}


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
