"""The model and the devices that the settings name."""

import numpy as np

from xr_rm_teleop.devices import Arm, Gripper
from xr_rm_teleop.kinematics import Kinematics
from xr_rm_teleop.mock import MockArm, MockGripper
from xr_rm_teleop.notices import Say
from xr_rm_teleop.rm75 import rm75_urdf
from xr_rm_teleop.settings import TeleopSettings

_MOCK_START_DEG = (0, 30, 0, 60, 0, 90, 0)  # clear of every singularity


def arm_kinematics(settings: TeleopSettings) -> Kinematics:
    return Kinematics(rm75_urdf(settings.variant, settings.tool_length_m), elbow="joint4")


def open_devices(settings: TeleopSettings, say: Say) -> tuple[Arm, Gripper | None]:
    """Returns at once; the arm connects in the background."""
    has_gripper = settings.gripper.model != "none"
    if settings.driver == "mock":
        return MockArm(np.radians(settings.home_deg or _MOCK_START_DEG)), MockGripper() if has_gripper else None

    # Only now: these import the vendor's SDK.
    from xr_rm_teleop.realman_arm import RealManArm
    from xr_rm_teleop.realman_gripper import RealManGripper

    arm = RealManArm(settings, say)
    return arm, RealManGripper(arm, settings.gripper) if has_gripper else None
