"""Builds the kinematics and opens the devices that the settings name."""

import numpy as np

from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.control.posture import Posture
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.devices import Arm, Gripper
from xr_rm_teleop.robots.joints import joint_limits_rad
from xr_rm_teleop.robots.mock import MockAnalogGripper, MockArm, MockGripper
from xr_rm_teleop.settings import TeleopSettings


def arm_kinematics(settings: TeleopSettings) -> Kinematics:
    robot = settings.description
    urdf = robot.urdf(settings.variant, settings.tool_length_m)
    home = np.radians(settings.home_deg) if settings.home_deg else None
    posture = Posture(list(joint_limits_rad(urdf)), home, robot.wrist, 1 / settings.control_rate_hz)
    return Kinematics(urdf, robot.elbow, robot.clearances, posture)


def open_devices(settings: TeleopSettings, say: Say) -> tuple[Arm, Gripper | None]:
    """Returns at once; the arm connects in the background."""
    if driver := settings.real_driver:
        return driver.open_devices(settings, say)
    robot = settings.description
    arm = MockArm(np.radians(settings.home_deg or robot.mock_start_deg))
    if not settings.gripper.fitted:
        return arm, None
    return arm, MockAnalogGripper() if robot.measures_gripper else MockGripper()
