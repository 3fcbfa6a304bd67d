"""What a control sample says of the robot, in an episode file's terms. No ROS import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.poses import mm_and_degrees, pose_values
from act_dataset.robots import CR5, RM75, Robot
from act_lifecycle.errors import Refusal

DRIVEN = {robot.name: robot for robot in (RM75, CR5)}


def robot_of(sample: Any) -> Robot:
    """An arm is named side_model, such as right_rm75."""
    if (robot := DRIVEN.get(sample.arm.rpartition("_")[2])) is None:
        raise Refusal(
            f"the arm {sample.arm} is of no model that replay and policies drive; they drive {', '.join(DRIVEN)}"
        )
    return robot


def state_of(robot: Robot, sample: Any) -> NDArray[np.float32]:
    """The state row, as the recorder stores it."""
    if (count := len(sample.q_actual)) != len(robot.arm_dims):
        raise Refusal(f"{sample.arm} reports {count} joints, and a {robot.name} has {len(robot.arm_dims)}")
    arm = mm_and_degrees(pose_values(sample.tcp_current)) if robot.cartesian else sample.q_actual
    return robot.continuous([*arm, sample.gripper_state * robot.gripper_open])
