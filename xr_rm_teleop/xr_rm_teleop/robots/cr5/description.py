"""The CR5, as the rest of teleop sees it."""

from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.cr5.model import cr5_clearances, cr5_singularity, cr5_urdf
from xr_rm_teleop.robots.cr5.shapes import PARTS
from xr_rm_teleop.robots.description import ArmReading, Driver, RobotDescription
from xr_rm_teleop.robots.devices import Arm, ArmSettings, Gripper
from xr_rm_teleop.robots.gripper_maps import DH_MODEL
from xr_rm_teleop.robots.gripper_settings import GripperSettings

_FASTEST_HZ = 33.34


def _open_devices(settings: ArmSettings, say: Say) -> tuple[Arm, Gripper | None]:
    from xr_rm_teleop.robots.cr5.arm import DobotArm
    from xr_rm_teleop.robots.cr5.gripper import DobotGripper

    arm = DobotArm(settings, say)
    return arm, DobotGripper(arm, settings.gripper) if settings.gripper.fitted else None


def _probe(settings: ArmSettings, _feedback: bool) -> ArmReading:
    from xr_rm_teleop.robots.cr5.probe import probe_cr5

    return probe_cr5(settings)  # its joint angles come only with its feedback


def _check_rate(rate_hz: float) -> None:
    if rate_hz > _FASTEST_HZ:
        raise ValueError(f"got {rate_hz:g}; the CR5 queues targets under 30 ms apart, so use 33.333 or less")


def _check_gripper(gripper: GripperSettings) -> None:
    if not gripper.fitted:
        return
    if gripper.model != DH_MODEL:
        raise ValueError(f"model is {gripper.model}; on the CR5 use {DH_MODEL} or none")
    if gripper.tool_voltage_v or gripper.baud_rate != 115200:
        raise ValueError("the CR5's tool_voltage_v and baud_rate are set on its controller; remove them here")
    if gripper.ready:
        raise ValueError("on the CR5 the gripper's own status says when it is ready; remove ready")
    registers = gripper.registers()
    writes = (*registers.open, *registers.close)
    one_register = all(write.address == writes[0].address and len(write.values) == 1 for write in writes)
    if len(writes) != 2 or not one_register or writes[0] == writes[1]:
        raise ValueError('open and close must be two values of one register, such as open: ["0x0103=1000"]')


ROBOT = RobotDescription(
    name="cr5",
    urdf=lambda _variant, tool_length_m: cr5_urdf(tool_length_m),
    mock_start_deg=(0, 0, -90, 0, 90, 0),
    takes_poses=True,
    measures_gripper=True,
    has_unprefixed_topics=True,
    driver=Driver(name="dobot", open_devices=_open_devices, probe=_probe, uses_motion_port=True),
    gripper_models=(DH_MODEL,),
    defaults={"port": 29999, "feedback_port": 30004, "control_rate_hz": 1000 / 30},
    checks={"control_rate_hz": _check_rate, "gripper": _check_gripper},
    parts=PARTS,
    longest_lag_s=0.8,  # one of its users measured 737 ms
    elbow="joint3",
    clearances=cr5_clearances,
    singularity=cr5_singularity,
)
