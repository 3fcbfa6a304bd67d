"""The robot's state in a control sample, as a policy was trained on it. No ROS import."""

import numpy as np
from numpy.typing import NDArray

from act_dataset.robots import Robot
from act_dataset.samples import measured_state
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.control_sample import ControlSample


def state_of(robot: Robot, sample: ControlSample) -> NDArray[np.float32]:
    """The state row, as the reader gives it from a recorded file."""
    state = measured_state(robot, sample)
    if len(state) != robot.width:
        raise Refusal(f"{sample.arm} reports {len(state) - 1} joints, and a {robot.name} has {len(robot.arm_dims)}")
    return robot.continuous(state)
