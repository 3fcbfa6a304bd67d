"""A URDF's joints, without loading a kinematics library."""

from xml.etree import ElementTree


def joint_limits_rad(urdf: str) -> dict[str, tuple[float, float]]:
    """Each revolute joint's lower and upper limit, in the file's order."""
    return {
        joint.attrib["name"]: (float(limit.attrib["lower"]), float(limit.attrib["upper"]))
        for joint in ElementTree.fromstring(urdf).iterfind("joint[@type='revolute']")
        for limit in joint.iterfind("limit")
    }
