"""Whether an arm is simulated. Commands move such an arm without asking, so no setting may declare it.

The simulator announces each loopback port that it serves by holding an abstract Unix socket named after it. The name
goes when the simulator does, and belongs to one network namespace, as the port does. A loopback address alone proves
nothing: it may be a tunnel to a real arm.
"""

import socket

from xr_rm_teleop.robots.catalog import find_robot
from xr_rm_teleop.settings import TeleopSettings


def _name(robot: str, port: int, motion_port: int) -> str:
    description = find_robot(robot)
    name = f"\0act-simulated-arm:{description.name}:{port}"
    return f"{name}:{motion_port}" if description.driver and description.driver.uses_motion_port else name


def announce_simulated(robot: str, port: int, motion_port: int) -> socket.socket:
    """For the simulator, once it listens on these ports. The announcement lasts until the result is closed."""
    announcement = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    announcement.bind(_name(robot, port, motion_port))
    return announcement


def is_simulated(arm: TeleopSettings) -> bool:
    """Never waits."""
    if arm.real_driver is None:
        return True
    if arm.address != "127.0.0.1":
        return False
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        return probe.connect_ex(_name(arm.robot, arm.port, arm.motion_port)) == 0
