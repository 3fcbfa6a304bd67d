"""Whether what is set on the arm's controller fits the rig. What it does not report gets no line."""

from collections.abc import Iterator

import numpy as np

from act_tools.doctor.line import Line
from xr_rm_teleop.robots.description import ArmReading
from xr_rm_teleop.robots.drivers import arm_kinematics
from xr_rm_teleop.settings import TeleopSettings

_LIMIT_TOLERANCE_DEG = 0.5  # a URDF rounds its limits in radians
_TILT_TOLERANCE_DEG = 5.0


def judge_controller(arm: TeleopSettings, reading: ArmReading) -> Iterator[Line]:
    for problem in reading.problems:
        yield Line("FAIL", problem.name, str(problem))
    if reading.joint_limits_deg:
        yield _joint_limits(arm, reading.joint_limits_deg)
    if reading.payload_kg is not None:
        yield _payload(arm, reading.payload_kg)
    if reading.install_pose_deg:
        yield _install_pose(arm, reading.install_pose_deg)
    if reading.tool_voltage_v is not None and arm.gripper.fitted:
        yield _tool_power(arm.gripper.tool_voltage_v, reading.tool_voltage_v)


def _joint_limits(arm: TeleopSettings, limits_deg: tuple[tuple[float, float], ...]) -> Line:
    for number, (angle, (low, high)) in enumerate(zip(arm.home_deg, limits_deg, strict=False), start=1):
        if not low <= angle <= high:
            text = f"home has joint {number} at {angle:g} degrees, and the controller allows {low:g} to {high:g}"
            return Line("FAIL", "joint limits", f"{text}; widen that on the teach pendant, or change home_deg")
    kinematics = arm_kinematics(arm)
    own_deg = np.degrees([kinematics.lower, kinematics.upper]).T
    narrower = [
        f"joint {number} {low:g} to {high:g}"
        for number, ((low, high), (own_low, own_high)) in enumerate(zip(limits_deg, own_deg, strict=True), start=1)
        if low > own_low + _LIMIT_TOLERANCE_DEG or high < own_high - _LIMIT_TOLERANCE_DEG
    ]
    if narrower:
        text = f"the controller's are narrower than the arm's, in degrees: {', '.join(narrower)}"
        return Line("warn", "joint limits", f"{text}; a pick ends if it reaches one, so check the teach pendant")
    return Line("ok", "joint limits", "the controller allows the arm's whole range")


def _payload(arm: TeleopSettings, payload_kg: float) -> Line:
    if arm.gripper.fitted and payload_kg <= 0:
        remedy = "set the mass of gripper and camera on the teach pendant"
        return Line("warn", "payload", f"0 kg with a gripper fitted, which causes false collisions; {remedy}")
    return Line("ok", "payload", f"{payload_kg:g} kg; it should be the mass of all that the flange carries")


def _install_pose(arm: TeleopSettings, pose_deg: tuple[float, ...]) -> Line:
    """Only the tilt is compared: it does not depend on either side's signs, or on where forward is."""
    theirs, ours = _tilt_deg(pose_deg), _tilt_deg(arm.mounting_rpy_deg)
    text = f"the controller has the base {theirs:.0f} degrees from upright"
    if abs(theirs - ours) > _TILT_TOLERANCE_DEG:
        remedy = "correct mounting_rpy_deg, or the install pose on the teach pendant"
        return Line("warn", "mounting", f"{text}, and mounting_rpy_deg {ours:.0f}; {remedy}")
    return Line("ok", "mounting", text)


def _tilt_deg(rpy_deg: tuple[float, ...]) -> float:
    roll, pitch = np.radians(rpy_deg[:2])
    return float(np.degrees(np.arccos(np.cos(roll) * np.cos(pitch))))


def _tool_power(configured_v: int | None, found_v: int) -> Line:
    found = f"{found_v} V" if found_v else "off"
    if configured_v is None and not found_v:
        remedy = "unless the gripper has its own supply, set gripper.tool_voltage_v to the voltage on its label"
        return Line("warn", "tool power", f"off, so the gripper will not answer; {remedy}")
    if configured_v is None or configured_v == found_v:
        return Line("ok", "tool power", found)
    text = f"{found}, and teleop will switch it to {configured_v} V"
    if found_v:
        return Line("warn", "tool power", f"{text}; check gripper.tool_voltage_v against the gripper's label")
    return Line("ok", "tool power", text)
