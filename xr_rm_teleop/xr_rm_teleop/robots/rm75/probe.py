"""Reads an RM75 without commanding it. The driver is not used, since closing it stops the arm."""

import contextlib
import socket
import time
from collections.abc import Iterator
from typing import Any

from Robotic_Arm import rm_robot_interface as sdk

from act_lifecycle.errors import Refusal
from xr_rm_teleop.robots.description import PROBE_LISTEN_S, ArmReading
from xr_rm_teleop.robots.devices import ArmSettings
from xr_rm_teleop.robots.rm75 import controller_settings
from xr_rm_teleop.robots.rm75.arm import own_address, state_error
from xr_rm_teleop.robots.rm75.ports import feedback_port
from xr_rm_teleop.robots.rm75.sdk import listen, ready_sdk


def probe_rm75(arm: ArmSettings, feedback: bool) -> ArmReading:
    """Raises Refusal. Without `feedback`, no setting of the controller is changed."""
    where, port = f"{arm.address}:{arm.port}", feedback_port(arm)
    arrivals_s: list[float] = []
    error, unreadable = "", False

    def on_state(state: Any) -> None:
        nonlocal error, unreadable
        if state.errCode:
            unreadable = True
        elif state.arm_ip.decode(errors="replace") == arm.address:
            arrivals_s.append(time.monotonic())
            error = state_error(state)

    if feedback:
        _require_free(port)
    ready_sdk()
    robot = sdk.RoboticArm()
    try:
        if robot.rm_create_robot_arm(arm.address, arm.port).id == -1:
            raise Refusal(f"no controller answers at {where}; check address, cable and power")
        _, info = robot.rm_get_robot_info()
        if info["arm_model"] != "RM_75":
            raise Refusal(f"the arm at {where} is an {info['arm_model']}, not an RM_75; correct address")
        code, joints_deg = robot.rm_get_joint_degree()
        if code:
            raise Refusal(f"the controller at {where} did not give its joints (code {code}); restart it")
        problems = [controller_settings.SIMULATION_MODE] if controller_settings.in_simulation_mode(robot) else []
        if feedback:
            listen(robot, on_state)
            with _feedback_to(robot, own_address(str(arm.address), arm.port), port):
                time.sleep(PROBE_LISTEN_S)
            if unreadable and not arrivals_s:
                problems.append(controller_settings.unreadable_feedback(robot))
            elif not arrivals_s:
                raise Refusal(f"{where} answers, but no joint feedback arrives on UDP {port}; open it in the firewall")
        return ArmReading(
            "RM75",
            info["force_type"],
            list(joints_deg),
            tuple(arrivals_s),
            error,
            firmware=controller_settings.firmware(robot),
            problems=tuple(problems),
            joint_limits_deg=controller_settings.joint_limits_deg(robot),
            payload_kg=controller_settings.payload_kg(robot),
            install_pose_deg=controller_settings.install_pose_deg(robot),
            tool_voltage_v=controller_settings.tool_voltage_v(robot),
        )
    finally:
        robot.rm_delete_robot_arm()


@contextlib.contextmanager
def _feedback_to(robot: Any, address: str, port: int) -> Iterator[None]:
    """The controller has one destination for feedback, so the earlier one is restored afterwards."""

    def set_push(**where: Any) -> int:
        return int(robot.rm_set_realtime_push(sdk.rm_realtime_push_config_t(force_coordinate=-1, **where)))

    code, before = robot.rm_get_realtime_push()
    if code := code or set_push(cycle=1, enable=True, port=port, ip=address):
        raise Refusal(f"the controller did not turn feedback on (code {code}); restart it")
    try:
        yield
    finally:
        set_push(**{key: before[key] for key in ("cycle", "enable", "port", "ip")})


def _require_free(port: int) -> None:
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", port))
    except OSError as error:
        raise Refusal(f"UDP {port}, for feedback: {error.strerror}; set a feedback_port that is free") from None
