"""The arm, as teleop sees it. It has no driver of its own, so it runs on the mock driver."""

from pathlib import Path

from xr_rm_teleop.robots.description import RobotDescription
from xr_rm_teleop.robots.urdf import urdf_from_file

ROBOT = RobotDescription(
    name="six_axis",
    urdf=urdf_from_file(Path(__file__).with_name("six_axis.urdf"), flange="link6"),
    mock_start_deg=(0, 20, 80, 0, 50, 0),
    elbow="joint3",
    wrist=("joint4", "joint5"),
)
