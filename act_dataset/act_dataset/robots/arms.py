"""Describes any one-armed rig, built in or not, from its capabilities and its cameras."""

from collections.abc import Sequence
from dataclasses import replace

from act_dataset.robots import CR5, RM75, ROBOTS
from act_dataset.robots.description import CAMERA_ROLES, Robot, cartesian_robot, joint_robot

_USUAL_ROLES = {**RM75.cameras, **CR5.cameras}


def default_cameras(name: str) -> tuple[str, ...]:
    """The cameras of a rig that lists none. A robot that is not built in gets the standard layout's two."""
    return ROBOTS.get(name, RM75).camera_names


def describe_arm(
    name: str, joint_names: Sequence[str], cameras: Sequence[str], *, takes_poses: bool, measures_gripper: bool
) -> Robot:
    roles = _assign_roles(cameras)
    if takes_poses:
        robot = cartesian_robot(name, roles, binary_gripper=not measures_gripper)
    else:
        robot = joint_robot(name, joint_names, roles, binary_gripper=not measures_gripper)
    return replace(robot, other_cameras=tuple(camera for camera in cameras if camera not in roles))


def _assign_roles(cameras: Sequence[str]) -> dict[str, str]:
    """Each camera gets its usual role, or else a free one while any is left.

    Cameras are served in alphabetical order, so the order in which they are listed changes no role.
    """
    roles: dict[str, str] = {}
    for camera in sorted(cameras):
        usual = _USUAL_ROLES.get(camera)
        if usual and usual not in roles.values():
            roles[camera] = usual
    free_roles = [role for role in CAMERA_ROLES if role not in roles.values()]
    unassigned = sorted(camera for camera in cameras if camera not in roles)
    roles.update(zip(unassigned, free_roles, strict=False))
    return {camera: roles[camera] for camera in cameras if camera in roles}
