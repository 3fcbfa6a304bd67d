"""The RM75, as the rest of teleop sees it."""

from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.description import ArmReading, Driver, RobotDescription
from xr_rm_teleop.robots.devices import Arm, ArmSettings, Gripper
from xr_rm_teleop.robots.rm75.model import FLANGE_OFFSET_M, rm75_singularity, rm75_urdf
from xr_rm_teleop.robots.rm75.ports import feedback_port
from xr_rm_teleop.robots.rm75.shapes import PARTS


def _open_devices(settings: ArmSettings, say: Say) -> tuple[Arm, Gripper | None]:
    from xr_rm_teleop.robots.rm75.arm import RealManArm
    from xr_rm_teleop.robots.rm75.gripper import RealManGripper

    arm = RealManArm(settings, say)
    return arm, RealManGripper(arm, settings.gripper) if settings.gripper.fitted else None


def _probe(settings: ArmSettings, feedback: bool) -> ArmReading:
    from xr_rm_teleop.robots.rm75.probe import probe_rm75

    return probe_rm75(settings, feedback)


ROBOT = RobotDescription(
    name="rm75",
    urdf=rm75_urdf,
    mock_start_deg=(0, 30, 0, 60, 0, 90, 0),
    driver=Driver(
        name="realman",
        open_devices=_open_devices,
        probe=_probe,
        sdk_module="Robotic_Arm.rm_robot_interface",
        probe_in_child=True,
        local_udp_port=feedback_port,
        tool_voltages_v=(12, 24),
    ),
    variants=tuple(FLANGE_OFFSET_M),
    defaults={"port": 8080, "control_rate_hz": 90.0},
    parts=PARTS,
    longest_lag_s=0.5,  # the most that its users report
    elbow="joint4",
    wrist=("joint5", "joint6"),
    singularity=rm75_singularity,
)
