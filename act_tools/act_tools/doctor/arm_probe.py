"""Reads an arm without commanding it. The drivers are not used, since closing one stops the arm."""

import contextlib
import socket
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from act_lifecycle.errors import Refusal
from act_tools.doctor.child import in_child
from xr_rm_teleop.robots.cr5.checks import Cr5Checks
from xr_rm_teleop.robots.cr5.link import DobotLink
from xr_rm_teleop.settings import TeleopSettings

_LISTEN_S = 1.0
_ESTABLISHED = "01"


@dataclass(frozen=True)
class ArmReading:
    model: str
    variant: str
    joints_deg: list[float]
    arrivals_s: tuple[float, ...] = ()
    """When each feedback packet came."""
    error: str = ""


def in_use(arm: TeleopSettings) -> bool:
    """Whether a program on this computer is connected to the arm, in whatever ROS domain."""
    far_end = f"{int.from_bytes(socket.inet_aton(str(arm.address)), sys.byteorder):08X}:{arm.port:04X}"
    connections = Path("/proc/net/tcp").read_text(encoding="ascii").splitlines()
    return any(row.split()[2:4] == [far_end, _ESTABLISHED] for row in connections)


def read_arm(arm: TeleopSettings, *, feedback: bool) -> ArmReading:
    """Raises Refusal. Without `feedback`, the arm is only asked questions."""
    if in_use(arm):
        raise Refusal(f"another program is connected to the arm at {arm.address}:{arm.port}; stop it first")
    return _read_cr5(arm) if arm.robot == "cr5" else in_child(_read_rm75, arm, feedback)


def _read_cr5(arm: TeleopSettings) -> ArmReading:
    checks, arrivals_s = Cr5Checks(arm.tool_length_m), []
    with contextlib.closing(DobotLink(arm)) as link:
        while link.report is None:  # the link gives up after a second of silence
            link.pump(0.01)
        end_s = time.monotonic() + _LISTEN_S
        while time.monotonic() < end_s:
            before = link.report
            link.pump(0.01)
            if link.report is not before:
                arrivals_s.append(time.monotonic())
        report = link.report
    return ArmReading("CR5", "", np.degrees(report.q).tolist(), tuple(arrivals_s), checks.problem(report))


def _read_rm75(arm: TeleopSettings, feedback: bool) -> ArmReading:
    from Robotic_Arm import rm_robot_interface as sdk

    from xr_rm_teleop.robots.rm75.arm import FEEDBACK_PORTS, own_address, state_error
    from xr_rm_teleop.robots.rm75.sdk import listen, ready_sdk

    where, port = f"{arm.address}:{arm.port}", arm.feedback_port or FEEDBACK_PORTS[arm.side]
    arrivals_s: list[float] = []
    errors = [""]

    def on_state(state: Any) -> None:
        if state.errCode == 0 and state.arm_ip.decode(errors="replace") == arm.address:
            arrivals_s.append(time.monotonic())
            errors[0] = state_error(state)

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
        if feedback:
            listen(robot, on_state)
            with _feedback_to(sdk, robot, own_address(str(arm.address), arm.port), port):
                time.sleep(_LISTEN_S)
            if not arrivals_s:
                raise Refusal(f"{where} answers, but no joint feedback arrives on UDP {port}; open it in the firewall")
    finally:
        robot.rm_delete_robot_arm()
    return ArmReading("RM75", info["force_type"], list(joints_deg), tuple(arrivals_s), errors[0])


@contextlib.contextmanager
def _feedback_to(sdk: Any, robot: Any, address: str, port: int) -> Iterator[None]:
    """The controller has one destination for feedback, so the one that it had is put back."""

    def point(**where: Any) -> int:
        return int(robot.rm_set_realtime_push(sdk.rm_realtime_push_config_t(force_coordinate=-1, **where)))

    code, before = robot.rm_get_realtime_push()
    if code := code or point(cycle=1, enable=True, port=port, ip=address):
        raise Refusal(f"the controller did not turn feedback on (code {code}); restart it")
    try:
        yield
    finally:
        point(**{key: before[key] for key in ("cycle", "enable", "port", "ip")})


def _require_free(port: int) -> None:
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", port))
    except OSError as error:
        raise Refusal(f"UDP {port}, for feedback: {error.strerror}; set a feedback_port that is free") from None
