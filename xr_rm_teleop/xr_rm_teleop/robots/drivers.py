"""The model and the devices that the settings name."""

import numpy as np

from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.cr5.arm import DobotArm
from xr_rm_teleop.robots.cr5.gripper import DobotGripper
from xr_rm_teleop.robots.cr5.model import cr5_clearances, cr5_urdf
from xr_rm_teleop.robots.devices import Arm, Gripper
from xr_rm_teleop.robots.mock import MockAnalogGripper, MockArm, MockGripper
from xr_rm_teleop.robots.rm75.model import rm75_urdf
from xr_rm_teleop.settings import TeleopSettings

_MOCK_START_DEG = {"rm75": (0, 30, 0, 60, 0, 90, 0), "cr5": (0, 0, -90, 0, 90, 0)}  # clear of every singularity


def arm_kinematics(settings: TeleopSettings) -> Kinematics:
    if settings.robot == "cr5":
        return Kinematics(cr5_urdf(settings.tool_length_m), elbow="joint3", clearances=cr5_clearances)
    return Kinematics(rm75_urdf(settings.variant, settings.tool_length_m), elbow="joint4")


def open_devices(settings: TeleopSettings, say: Say) -> tuple[Arm, Gripper | None]:
    """Returns at once; the arm connects in the background."""
    has_gripper = settings.gripper.model != "none"
    if settings.driver == "mock":
        fingers = MockAnalogGripper() if settings.robot == "cr5" else MockGripper()
        start_deg = settings.home_deg or _MOCK_START_DEG[settings.robot]
        return MockArm(np.radians(start_deg)), fingers if has_gripper else None
    if settings.driver == "dobot":
        cr5 = DobotArm(settings, say)
        return cr5, DobotGripper(cr5, settings.gripper) if has_gripper else None

    # Only now: these import the vendor's SDK.
    from xr_rm_teleop.robots.rm75.arm import RealManArm
    from xr_rm_teleop.robots.rm75.gripper import RealManGripper

    arm = RealManArm(settings, say)
    return arm, RealManGripper(arm, settings.gripper) if has_gripper else None
