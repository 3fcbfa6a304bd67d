"""Reads an arm without commanding it, through the probe in its robot's description."""

import socket
import sys
from pathlib import Path

from act_lifecycle.errors import Refusal
from act_tools.doctor.child import in_child
from xr_rm_teleop.robots.description import ArmReading
from xr_rm_teleop.settings import TeleopSettings

_ESTABLISHED = "01"


def in_use(arm: TeleopSettings) -> bool:
    """Whether a program on this computer is connected to the arm, in whatever ROS domain."""
    far_end = f"{int.from_bytes(socket.inet_aton(str(arm.address)), sys.byteorder):08X}:{arm.port:04X}"
    connections = Path("/proc/net/tcp").read_text(encoding="ascii").splitlines()
    return any(row.split()[2:4] == [far_end, _ESTABLISHED] for row in connections)


def read_arm(arm: TeleopSettings, *, feedback: bool) -> ArmReading:
    """Raises Refusal. Without `feedback`, the arm is only asked questions."""
    driver = arm.description.driver
    if driver is None:
        raise Refusal(f"robot {arm.robot} has only the mock driver, so there is no arm to read; add a driver to it")
    if in_use(arm):
        raise Refusal(f"another program is connected to the arm at {arm.address}:{arm.port}; stop it first")
    return in_child(driver.probe, arm, feedback) if driver.probe_in_child else driver.probe(arm, feedback)
