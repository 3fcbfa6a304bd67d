"""From a control sample to a robot and its state. Recording, replay and policies all use these functions."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from act_dataset.poses import mm_and_degrees, pose_values
from act_dataset.robots import Robot
from act_dataset.robots.arms import default_cameras, describe_arm

# `sample` is an ActControlSample. This package does not import it, because it runs without ROS.


def robot_of(sample: Any, cameras: Sequence[str] = ()) -> Robot:
    """The robot that published `sample`, with these cameras or else its default ones."""
    name = sample.arm.partition("_")[2] or sample.arm  # an arm is named SIDE_ROBOT
    return describe_arm(
        name,
        sample.joint_names,
        cameras or default_cameras(name),
        takes_poses=sample.takes_poses,
        measures_gripper=sample.measures_gripper,
    )


def state_row(robot: Robot, joints_rad: Any, tool_pose: ArrayLike, opening: float) -> tuple[float, ...]:
    """One state or action in the robot's units. `tool_pose` is metres, then qx qy qz qw; `opening` is 0 to 1."""
    arm = mm_and_degrees(tool_pose) if robot.cartesian else joints_rad
    return (*arm, opening * robot.gripper_open)


def measured_state(robot: Robot, sample: Any) -> tuple[float, ...]:
    return state_row(robot, sample.q_actual, pose_values(sample.tcp_current), sample.gripper_state)
