"""The robots that can be simulated."""

from xr_rm_sim.robots.cr5.description import CR5
from xr_rm_sim.robots.description import SimRobot
from xr_rm_sim.robots.rm75.description import RM75

ROBOTS = (
    RM75,
    CR5,
)
DEFAULT_ROBOT = RM75


def find_robot(name: str) -> SimRobot:
    for robot in ROBOTS:
        if robot.name == name:
            return robot
    known = " or ".join(robot.name for robot in ROBOTS)
    raise ValueError(f"the simulator has no robot named {name!r}; use {known}")
