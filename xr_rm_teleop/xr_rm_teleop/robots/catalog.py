"""Finds a robot's description: a built-in one by its name, or any other as `module:ATTRIBUTE`."""

import functools
import pkgutil
import re

from act_lifecycle.errors import Refusal
from xr_rm_teleop.robots.cr5.description import ROBOT as CR5
from xr_rm_teleop.robots.description import RobotDescription
from xr_rm_teleop.robots.joints import joint_limits_rad
from xr_rm_teleop.robots.rm75.description import ROBOT as RM75

BUILT_IN_ROBOTS = {robot.name: robot for robot in (RM75, CR5)}
DEFAULT_ROBOT = RM75.name
_MOST_JOINTS = 7  # the bound of ActControlSample's arrays


@functools.cache
def find_robot(text: str) -> RobotDescription:
    """Raises Refusal. `module:ATTRIBUTE` imports that module, and so runs its code."""
    if text in BUILT_IN_ROBOTS:
        return BUILT_IN_ROBOTS[text]
    if ":" not in text:
        raise Refusal(f"got {text!r:.60}; use {', '.join(BUILT_IN_ROBOTS)}, or module:ATTRIBUTE for your own robot")
    try:
        robot = pkgutil.resolve_name(text)
    except Exception as error:  # a user's module can raise anything
        raise Refusal(
            f"{text!r:.80} cannot be loaded ({type(error).__name__}: {error}); "
            "correct the name or the module, and install the module where this Python finds it"
        ) from None
    if not isinstance(robot, RobotDescription):
        raise Refusal(f"{text} is a {type(robot).__name__}; name a RobotDescription, such as my_arm:ROBOT")
    _check(text, robot)
    return robot


def _check(text: str, robot: RobotDescription) -> None:
    if not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", robot.name):
        raise Refusal(f"{text}: the name {robot.name!r:.60} cannot be in a topic; use a-z, 0-9 and single underscores")
    joint_count = len(joint_limits_rad(robot.default_urdf()))
    if not 1 <= joint_count <= _MOST_JOINTS:
        raise Refusal(f"{text}: the URDF has {joint_count} moving joints; keep only the arm's, 1 to {_MOST_JOINTS}")
    if len(robot.mock_start_deg) != joint_count:
        raise Refusal(
            f"{text}: mock_start_deg has {len(robot.mock_start_deg)} angles; give {joint_count}, one for each joint"
        )
