"""What each robot's state and action mean. The built-in robots are for files that do not describe themselves."""

from act_dataset.robots.aloha import ALOHA
from act_dataset.robots.cr5 import CR5
from act_dataset.robots.description import Robot
from act_dataset.robots.rm75 import RM75

__all__ = ["ALOHA", "CR5", "RM75", "ROBOTS", "Robot"]

ROBOTS = {robot.name: robot for robot in (RM75, CR5, ALOHA)}
