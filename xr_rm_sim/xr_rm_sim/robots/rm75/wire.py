"""The RM75 controller's JSON: what it says about itself, and its feedback packet."""

import math
from collections.abc import Sequence
from typing import Any

from xr_rm_sim.faults import ArmFaults
from xr_rm_teleop.robots.rm75.model import FLANGE_OFFSET_M

Message = dict[str, Any]

_LIMITS_DEG = (178, 130, 178, 135, 178, 128, 360)
_SPEEDS_DEG_S = (180, 180, 225, 225, 225, 225, 225)
_TWISTS_DEG = (0, -90, 90, -90, 90, -90, 90)
_OFFSETS_M = (0.2405, 0.0, 0.256, 0.0, 0.210, 0.0)
_LOST_ENABLE = 0x1010


def millidegrees(joints_rad: Sequence[float]) -> list[int]:
    return [round(math.degrees(angle) * 1000) for angle in joints_rad]


def errors(faults: ArmFaults) -> list[int]:
    return [code for code in (faults.system_error, faults.disabled_joint and _LOST_ENABLE) if code] or [0]


def limits_deg(faults: ArmFaults) -> list[float]:
    return [min(limit, faults.joint_limit_deg) for limit in _LIMITS_DEG]


def description(generation: int, variant: str, faults: ArmFaults) -> dict[str, Message]:
    """The replies about the controller's make and settings, by request."""
    version = {"version": "V1.6.5" if faults.old_firmware else "V1.7.0", "build_time": "emulated"}
    limits = [round(1000 * limit) for limit in limits_deg(faults)]
    software = {"Product_version": f"RM75-{variant}", "algorithm_info": version, "ctrl_info": version}
    by_generation: dict[int, Message] = {
        3: {"plan_info": version, "dynamic_info": {"model_version": "2"}},
        4: {"robot_controller_version": "4.0", "communication_info": version, "program_info": version},
    }
    links = enumerate(zip(_TWISTS_DEG, (*_OFFSETS_M, FLANGE_OFFSET_M[variant]), strict=True), 1)
    tool = {"tool_name": "Arm_Tip", "pose": [0] * 6, "payload": round(faults.payload_kg * 1000), "position": [0] * 3}
    return {
        "get_arm_software_info": {"command": "arm_software_info", **software, **by_generation[generation]},
        "get_current_work_frame": {"state": "current_work_frame", "frame_name": "World", "pose": [0] * 6},
        "get_current_tool_frame": {"state": "current_tool_frame", **tool},
        "get_install_pose": {"state": "install_pose", "pose": [0, faults.install_pitch_deg, 0]},
        "get_arm_run_mode": {"command": "get_arm_run_mode", "mode": int(not faults.simulation_mode)},
        "get_joint_min_pos": {"state": "joint_min_pos", "min_pos": [-limit for limit in limits]},
        "get_joint_max_pos": {"state": "joint_max_pos", "max_pos": limits},
        "get_joint_max_acc": {"state": "joint_max_acc", "joint_acc": [100_000] * 7},
        "get_joint_max_speed": {"state": "joint_max_speed", "joint_speed": [s * 1000 // 6 for s in _SPEEDS_DEG_S]},
        "get_DH_data": {"command": "get_DH_data"}
        | {f"joint_{n}": [twist * 1000, 0, round(offset * 1e6), 0] for n, (twist, offset) in links},
    }


def waypoint(joints_rad: Sequence[float], variant: str) -> dict[str, list[int]]:
    """The flange in the base frame. Plain floats: this runs 200 times a second, and NumPy is slower at this size."""
    w, x, y, z = 1.0, 0.0, 0.0, 0.0
    px = py = pz = 0.0
    for angle, twist, offset in zip(joints_rad, _TWISTS_DEG, (*_OFFSETS_M, FLANGE_OFFSET_M[variant]), strict=True):
        c, s = math.cos(math.radians(twist) / 2), math.sin(math.radians(twist) / 2)
        w, x, y, z = w * c - x * s, x * c + w * s, y * c + z * s, z * c - y * s
        c, s = math.cos(angle / 2), math.sin(angle / 2)
        w, x, y, z = w * c - z * s, x * c + y * s, y * c - x * s, z * c + w * s
        px += offset * 2 * (x * z + w * y)
        py += offset * 2 * (y * z - w * x)
        pz += offset * (1 - 2 * (x * x + y * y))
    euler = (
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(max(-1.0, min(1.0, 2 * (w * y - z * x)))),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )
    return {
        "position": [round(value * 1e6) for value in (px, py, pz)],
        "euler": [round(value * 1e3) for value in euler],
        "quat": [round(value * 1e6) for value in (w, x, y, z)],
    }


def feedback(joints_rad: Sequence[float], speeds_rad_s: Sequence[float], variant: str, faults: ArmFaults) -> Message:
    return {
        "state": "realtime_arm_joint_state",
        "arm_current_status": "idle",
        **({"arm_err": 0, "sys_err": errors(faults)[0]} if faults.old_firmware else {"err": errors(faults)}),
        "joint_status": {
            "joint_position": millidegrees(joints_rad),
            "joint_en_flag": [int(joint != faults.disabled_joint) for joint in range(1, 8)],
            "joint_err_code": [0] * 7,
            "joint_current": [0] * 7,
            "joint_temperature": [35_000] * 7,
            "joint_voltage": [24_000] * 7,
            "joint_speed": [round(math.degrees(speed) * 100) for speed in speeds_rad_s],
        },
        "waypoint": waypoint(joints_rad, variant),
    }
