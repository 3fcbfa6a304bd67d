"""Actions in an episode file's units, as the SI messages that teleop takes."""

from array import array

import numpy as np
from act_lifecycle_msgs.msg import ActionChunk
from numpy.typing import ArrayLike, NDArray

from act_dataset.robots import Robot
from act_dataset.trajectories import si_poses
from act_lifecycle.errors import Refusal


def arm_targets(robot: Robot, actions: ArrayLike) -> tuple[int, NDArray[np.float64]]:
    """The ActionChunk kind, and the arm's part of each action in its form."""
    if len(robot.gripper_dims) != 1:
        raise Refusal(f"{robot.name} actions fit no arm that teleop drives; use an episode recorded on this rig")
    arm = np.asarray(actions, float)[..., robot.arm_dims]
    return (ActionChunk.POSE, si_poses(arm)) if robot.cartesian else (ActionChunk.JOINTS, arm)


def action_chunk(run_id: int, robot: Robot, times_ns: ArrayLike, actions: ArrayLike) -> ActionChunk:
    kind, targets = arm_targets(robot, actions)
    gripper = np.asarray(actions, float)[:, robot.gripper_dims[0]] / robot.gripper_open
    return ActionChunk(
        run_id=run_id,
        kind=kind,
        times_ns=array("q", np.asarray(times_ns, np.int64).tolist()),
        targets=array("d", targets.ravel().tolist()),
        gripper=array("d", gripper.clip(0, 1).tolist()),
    )
