"""What a control sample says of the robot, in an episode file's terms. No ROS import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.robots import RM75, ROBOTS, Robot
from act_lifecycle.errors import Refusal


def robot_of(sample: Any) -> Robot:
    """An arm is named side_model, such as right_rm75."""
    if (robot := ROBOTS.get(sample.arm.rpartition("_")[2])) is not RM75:
        raise Refusal(f"the arm {sample.arm} is of no model that replay and policies drive; they drive {RM75.name}")
    return robot


def state_of(robot: Robot, sample: Any) -> NDArray[np.float32]:
    """The state row, as the recorder stores it."""
    if (count := len(sample.q_actual)) != len(robot.arm_dims):
        raise Refusal(f"{sample.arm} reports {count} joints, and a {robot.name} has {len(robot.arm_dims)}")
    return robot.continuous([*sample.q_actual, sample.gripper_state * robot.gripper_open])


def pose_row(pose: Any) -> tuple[float, ...]:
    """x y z in metres, then qx qy qz qw."""
    at, turn = pose.position, pose.orientation
    return at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w
