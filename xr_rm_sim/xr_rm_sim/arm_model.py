"""A MuJoCo arm from a serial URDF, with a two-finger gripper and a wrist camera."""

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from xr_rm_sim.mjcf import add, section

FINGER_TRAVEL_M = 0.0475

_WHITE, _BLUE, _DARK, _STEEL = "0.93 0.93 0.95 1", "0.2 0.35 0.6 1", "0.13 0.13 0.15 1", "0.62 0.64 0.68 1"


def add_arm(scene: Element, side: str, urdf: str, base_m: Sequence[float]) -> None:
    """Names start with the side: right_joint1, right_tcp, right_finger1."""
    robot = ElementTree.fromstring(urdf)
    body = add(section(scene, "worldbody"), "body", pos=base_m)
    add(body, "geom", type="box", size=(0.1, 0.1, 0.008), pos=(0, 0, 0.008), rgba=_DARK)
    joints = robot.findall("joint[@type='revolute']")
    for number, joint in enumerate(joints, 1):
        radius_m, name = 0.052 - 0.003 * number, f"{side}_joint{number}"
        origin, limit, axis = (section(joint, tag).attrib for tag in ("origin", "limit", "axis"))
        if any(map(float, origin["xyz"].split())):
            add(body, "geom", type="cylinder", fromto=f"0 0 0 {origin['xyz']}", size=radius_m, rgba=_WHITE)
        else:  # The joint is at its parent's origin, so it is a hinge across the link.
            add(body, "geom", type="sphere", size=radius_m + 0.008, rgba=_WHITE)
        body = add(body, "body", pos=origin["xyz"], euler=origin["rpy"], gravcomp=1)
        add(body, "geom", type="cylinder", size=(radius_m * 0.8, 0.004 if number % 2 else radius_m + 0.012), rgba=_BLUE)
        inertial = section(robot, f"link[@name='{section(joint, 'child').attrib['link']}']/inertial")
        centre, mass, inertia = (section(inertial, tag).attrib for tag in ("origin", "mass", "inertia"))
        diagonal = [inertia[key] for key in ("ixx", "iyy", "izz")]
        add(body, "inertial", pos=centre["xyz"], mass=mass["value"], diaginertia=diagonal)
        # Very stiff, since the controller's servo model already supplies the lag. It also enforces the limits.
        add(body, "joint", name=name, axis=axis["xyz"], armature=0.1)
        add(
            section(scene, "actuator"),
            "position",
            name=name,
            joint=name,
            kp=2000 * float(limit["effort"]),
            kv=10 * float(limit["effort"]),
        )
    tool_m = float(section(robot, "joint/child[@link='tcp']/../origin").attrib["xyz"].split()[2])
    _add_gripper(scene, body, side, tool_m)


def _add_gripper(scene: Element, flange: Element, side: str, tool_m: float) -> None:
    """The fingers close along the flange's y axis. The camera is on its -x side, which is up at home."""
    palm_m = tool_m - 0.065
    add(flange, "site", name=f"{side}_tcp", pos=(0, 0, tool_m))
    add(flange, "geom", type="cylinder", fromto=(0, 0, 0, 0, 0, palm_m - 0.02), size=0.033, rgba=_DARK)
    add(flange, "geom", class_="solid", type="box", size=(0.02, 0.06, 0.014), pos=(0, 0, palm_m - 0.014), rgba=_DARK)
    add(flange, "geom", type="box", size=(0.033, 0.021, 0.012), pos=(-0.053, 0, palm_m - 0.014), rgba=_STEEL)
    view = {"pos": (-0.075, 0, palm_m), "xyaxes": (0, -1, 0, -0.79, 0, 0.62), "fovy": 80}
    add(flange, "camera", name=f"cam_{side}_wrist", **view)
    for number, sign in ((1, 1), (2, -1)):
        name = f"{side}_finger{number}"
        finger = add(flange, "body", pos=(0, sign * 0.005, tool_m), gravcomp=1)
        add(finger, "joint", name=name, type="slide", axis=(0, sign, 0), armature=0.5, damping=30)
        add(finger, "geom", type="box", size=(0.009, 0.004, 0.03), pos=(0, sign * 0.004, -0.04), rgba=_STEEL)
        add(finger, "geom", name=name, class_="pad", type="box", size=(0.014, 0.005, 0.022), rgba=_DARK)
        add(section(scene, "actuator"), "position", name=name, joint=name, kp=2000, forcerange=(-25, 25))
    fingers = {"joint1": f"{side}_finger1", "joint2": f"{side}_finger2"}
    add(section(scene, "equality"), "joint", solref=(0.005, 1), **fingers)
