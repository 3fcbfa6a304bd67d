"""Whether the arm answers, is the one configured and reports often enough; and whether its home is a usable pose."""

from collections.abc import Generator, Sequence

import numpy as np

from act_lifecycle.errors import Refusal
from act_tools.doctor.arm_probe import read_arm
from act_tools.doctor.controller import judge_controller
from act_tools.doctor.line import Line
from xr_rm_teleop.control.collisions.avoidance import Avoidance
from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.control.workspace import Workspace
from xr_rm_teleop.robots.catalog import find_robot
from xr_rm_teleop.robots.description import ArmReading
from xr_rm_teleop.robots.drivers import arm_kinematics
from xr_rm_teleop.settings import TeleopSettings

_NEEDS_RIG = "`act arm` needs a running rig: start `act up --no-record` with this --rig and --config"


def check_arm(arm: TeleopSettings) -> Generator[Line, None, float]:
    """Returns the period of its feedback in seconds, or 0 if that is not known."""
    try:
        reading = read_arm(arm, feedback=True)
    except Refusal as refusal:
        yield Line("FAIL", "arm", str(refusal))
        return 0.0
    times_s = reading.arrivals_s
    rate_hz = (len(times_s) - 1) / (times_s[-1] - times_s[0]) if len(times_s) > 1 else 0.0
    for line in (_judge_link(arm, reading, rate_hz), *judge_controller(arm, reading)):
        # The driver words its remedies for a running rig, and none runs now.
        yield Line(line.verdict, line.check, f"{line.text}. {_NEEDS_RIG}") if "`act arm " in line.text else line
    return 1 / rate_hz if rate_hz else 0.0


def _judge_link(arm: TeleopSettings, reading: ArmReading, rate_hz: float) -> Line:
    found = f"{reading.model} {reading.variant} at {arm.address}:{arm.port}"
    if reading.firmware:
        found += f", firmware {reading.firmware}"
    if reading.variant != arm.variant:
        return Line("FAIL", "arm", f"{found}, but variant is {arm.variant}; correct variant or address")
    if reading.error:
        return Line("FAIL", "arm", f"{found}: {reading.error}")
    if reading.problems and not rate_hz:
        return Line("FAIL", "arm", f"{found}: no usable feedback; the next line has the cause")
    found += f", feedback at {rate_hz:.0f} Hz"
    if rate_hz < arm.control_rate_hz:
        return Line("FAIL", "arm", f"{found}, need {arm.control_rate_hz:.0f}; use a cable, straight to the controller")
    return Line("ok", "arm", found)


def check_home(arm: TeleopSettings) -> Line:
    if not arm.home_deg:
        return Line("warn", "home", "home_deg is not set, so A is refused; add it")
    if problem := singularity(arm.robot, arm.home_deg):
        return Line("FAIL", "home", f"{problem}; choose another home_deg")
    if problem := outside_workspace(arm):
        return Line("FAIL", "home", problem)
    if problem := Avoidance(arm).too_near(np.radians(arm.home_deg)):
        return Line("FAIL", "home", f"at home {problem}; choose another home_deg, or correct obstacles or collisions")
    return Line("ok", "home", f"TCP at {metres(home_tcp_m(arm))}, inside the workspace and not singular")


def singularity(robot: str, joints_deg: Sequence[float]) -> str:
    """Why no pick should start from this pose; empty if one can."""
    return find_robot(robot).singularity(joints_deg)


def home_tcp_m(arm: TeleopSettings) -> Array:
    return arm_kinematics(arm).forward(np.radians(arm.home_deg)).position.copy()


def outside_workspace(arm: TeleopSettings) -> str:
    tcp_m, box = home_tcp_m(arm), arm.workspace
    workspace = Workspace(box, tcp_m)
    for corner_m in (box.min_m, box.max_m, np.add(box.min_m, box.max_m) / 2):
        workspace.follow(np.array(corner_m))  # walls stand back for a start beyond them; this puts them in place
    wall = workspace.wall_crossed(tcp_m)
    return wall and f"at home the TCP is at {metres(tcp_m)}, beyond {wall}; move that wall, or home"


def metres(position: Array) -> str:
    return f"{' '.join(f'{round(value, 3) + 0.0:.3f}' for value in position.tolist())} m"
