"""A robot's description as an episode file stores it: JSON in one root attribute."""

import functools
import json
import re
from dataclasses import replace
from typing import Any

from act_dataset.finding import DataError
from act_dataset.robots.description import CAMERA_ROLES, NAME_PATTERN, Robot, cartesian_robot, joint_robot

ATTRIBUTE = "robot_info"
_BINARY, _CONTINUOUS = "binary", "continuous"


def to_json(robot: Robot) -> str:
    return json.dumps(_plain_values(robot))


@functools.lru_cache(maxsize=16)  # the episodes of one task share one text
def from_json(text: str) -> Robot:
    """Raises DataError for a description that is damaged or contradicts itself."""
    try:
        stored = json.loads(text)
        robot = _build(stored)
        for key, value in _plain_values(robot).items():
            if stored[key] != value:
                raise ValueError(f"{key} is {stored[key]!r:.80}, need {value!r:.80}")
    except KeyError as error:
        raise DataError("bad_layout", f"attribute {ATTRIBUTE} has no {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise DataError("bad_layout", f"attribute {ATTRIBUTE}: {error}") from None
    return robot


def _plain_values(robot: Robot) -> dict[str, Any]:
    return {
        "name": robot.name,
        "layout": "cartesian" if robot.cartesian else "joint",
        "state_names": list(robot.state_names),
        "units": list(robot.units),
        "gripper": _BINARY if robot.binary_gripper else _CONTINUOUS,
        "gripper_open": robot.gripper_open,
        "cameras": {camera: robot.cameras.get(camera) for camera in robot.camera_names},
    }


def _build(stored: dict[str, Any]) -> Robot:
    name, cameras, binary_gripper = stored["name"], stored["cameras"], stored["gripper"] == _BINARY
    # These names become parts of paths in an export or a checkpoint.
    for each in (name, *cameras):
        if not re.fullmatch(NAME_PATTERN, each):
            raise ValueError(f"the name {each!r:.60} may hold only letters, digits and _")
    roles = {camera: role for camera, role in cameras.items() if role is not None}
    if not roles or len(set(roles.values()) & set(CAMERA_ROLES)) != len(roles):
        raise ValueError(f"the cameras need different roles out of {', '.join(CAMERA_ROLES)}")
    if stored["layout"] == "cartesian":
        robot = cartesian_robot(name, roles, binary_gripper=binary_gripper)
    elif joint_names := [str(joint) for joint in stored["state_names"][:-1]]:
        robot = joint_robot(name, joint_names, roles, binary_gripper=binary_gripper)
    else:
        raise ValueError("state_names has no joint")
    return replace(robot, other_cameras=tuple(camera for camera in cameras if camera not in roles))
