"""What the joint and Cartesian layouts share."""

from dataclasses import replace
from typing import Any

from act_dataset.robots import CR5, RM75, Robot, stored

NEWEST_FORMAT_VERSION = 2
CONTROL_SEQ = "debug/control/control_seq"
CONTROL_FLAGS = "source teleop_active action_valid command_sent target_clamped control_fault"
TIME_SOURCES = ("arrival", "readout", "sensor")
"""Where a frame's exposure time came from. A file stores the index."""

# A reader of format 1 treats every file as one of these, whatever the file says.
_FORMAT_1_ROBOTS = (RM75, CR5, replace(CR5, binary_gripper=True))


def description_attributes(robot: Robot) -> dict[str, Any]:
    """The root attributes by which a file describes itself. It is format 1 if such a reader gets it right."""
    version = 1 if robot in _FORMAT_1_ROBOTS else NEWEST_FORMAT_VERSION
    return {"format_version": version, stored.ATTRIBUTE: stored.to_json(robot)}


def serial_attribute(camera: str) -> str:
    return f"camera_{camera.removeprefix('cam_')}_serial"
