"""The transform across each joint of a URDF."""

from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from act_tools.visualization.plan import Placement
from xr_rm_teleop.control.geometry import Array, from_rotation_vector, from_rpy_deg, length, to_quaternion
from xr_rm_teleop.robots.urdf import attribute, vector


class Joint(NamedTuple):
    parent: str
    child: str
    position_m: tuple[float, float, float]
    rotation: Array
    """At an angle of zero."""
    axis: Array

    def child_at(self, angle_rad: float = 0.0) -> Placement:
        rotation = self.rotation @ from_rotation_vector(self.axis * angle_rad)
        return Placement(parent=self.parent, position_m=self.position_m, quaternion_xyzw=to_quaternion(rotation))


def read_joints(urdf: str, kind: str) -> dict[str, Joint]:
    """The joints of this type, such as "fixed", by name."""
    joints = {}
    for joint in ElementTree.fromstring(urdf).iterfind(f"joint[@type='{kind}']"):
        axis = np.array(vector(joint, "axis", "xyz", "1 0 0"))
        joints[joint.attrib["name"]] = Joint(
            parent=attribute(joint, "parent", "link"),
            child=attribute(joint, "child", "link"),
            position_m=vector(joint, "origin", "xyz"),
            rotation=from_rpy_deg(*np.degrees(vector(joint, "origin", "rpy"))),
            axis=axis / (length(axis) or 1),  # CAD exporters give a fixed joint the axis 0 0 0
        )
    return joints
