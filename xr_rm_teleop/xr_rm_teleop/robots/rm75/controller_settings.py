"""Reads what is set on an RM75's controller, for the driver and the probe. No answer gives an empty value."""

from typing import Any

from xr_rm_teleop.robots.description import ArmProblem

VOLTAGE_TYPES = {0: 0, 5: 1, 12: 2, 24: 3}
"""The SDK's number for each tool voltage."""
SIMULATION_MODE = ArmProblem(
    "run mode",
    "the controller is in its simulation mode, so it reports motion that the arm does not make",
    "switch it to the real arm on the teach pendant",
)


def unreadable_feedback(robot: Any) -> ArmProblem:
    return ArmProblem(
        "feedback format",
        f"joint feedback arrives from firmware {firmware(robot) or 'of unknown version'}, but the SDK cannot read it",
        "it needs controller firmware 1.6.7 or later, which RealMan supplies",
    )


def firmware(robot: Any) -> str:
    code, software = robot.rm_get_arm_software_info()
    return "" if code else str(software["ctrl_info"]["version"])


def in_simulation_mode(robot: Any) -> bool | None:
    code, mode = robot.rm_get_arm_run_mode()
    return None if code else bool(mode == 0)


def joint_limits_deg(robot: Any) -> tuple[tuple[float, float], ...]:
    (lower_code, lower), (upper_code, upper) = robot.rm_get_joint_min_pos(), robot.rm_get_joint_max_pos()
    return () if lower_code or upper_code else tuple(zip(lower, upper, strict=True))


def payload_kg(robot: Any) -> float | None:
    code, tool_frame = robot.rm_get_current_tool_frame()
    return None if code else float(tool_frame["payload"])


def install_pose_deg(robot: Any) -> tuple[float, ...]:
    pose = robot.rm_get_install_pose()
    return () if pose["return_code"] else (pose["x"], pose["y"], pose["z"])


def tool_voltage_v(robot: Any) -> int | None:
    code, voltage_type = robot.rm_get_tool_voltage()
    return None if code else next((volts for volts, number in VOLTAGE_TYPES.items() if number == voltage_type), None)
