"""A MuJoCo arm from a serial URDF, with a two-finger gripper and the robot's wrist camera, if it has one."""

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from xr_rm_sim.mjcf import DARK, STEEL, add, section
from xr_rm_sim.settings import SimArm, wrist_camera_name

FINGER_TRAVEL_M = 0.0475

_FINGER_LENGTH_M = 0.065


def add_arm(scene: Element, side: str, arm: SimArm, base_m: Sequence[float]) -> None:
    """Names start with the side: right_joint1, right_tcp, right_finger1."""
    description = arm.description
    links = [add(section(scene, "worldbody"), "body", pos=base_m)]
    add(links[0], "geom", type="box", size=(0.1, 0.1, 0.008), pos=(0, 0, 0.008), rgba=DARK)
    robot = ElementTree.fromstring(description.urdf(arm.variant, arm.tool_length_m))
    for number, joint in enumerate(robot.findall("joint[@type='revolute']"), 1):
        name = f"{side}_joint{number}"
        origin, limit, axis = (section(joint, tag).attrib for tag in ("origin", "limit", "axis"))
        links.append(body := add(links[-1], "body", pos=origin["xyz"], euler=origin["rpy"], gravcomp=1))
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
    description.draw_links(links)
    if description.add_wrist_camera:
        description.add_wrist_camera(links[-1], wrist_camera_name(side), arm.tool_length_m - _FINGER_LENGTH_M)
    _add_gripper(scene, links[-1], side, arm.tool_length_m)


def _add_gripper(scene: Element, flange: Element, side: str, tool_m: float) -> None:
    """The fingers close along the flange's y axis."""
    palm_m = tool_m - _FINGER_LENGTH_M
    add(flange, "site", name=f"{side}_tcp", pos=(0, 0, tool_m))
    add(flange, "geom", type="cylinder", fromto=(0, 0, 0, 0, 0, palm_m - 0.02), size=0.033, rgba=DARK)
    add(flange, "geom", class_="solid", type="box", size=(0.02, 0.06, 0.014), pos=(0, 0, palm_m - 0.014), rgba=DARK)
    for number, sign in ((1, 1), (2, -1)):
        name = f"{side}_finger{number}"
        finger = add(flange, "body", pos=(0, sign * 0.005, tool_m), gravcomp=1)
        add(finger, "joint", name=name, type="slide", axis=(0, sign, 0), armature=0.5, damping=30)
        add(finger, "geom", type="box", size=(0.009, 0.004, 0.03), pos=(0, sign * 0.004, -0.04), rgba=STEEL)
        add(finger, "geom", name=name, class_="pad", type="box", size=(0.014, 0.005, 0.022), rgba=DARK)
        add(section(scene, "actuator"), "position", name=name, joint=name, kp=2000, forcerange=(-25, 25))
    fingers = {"joint1": f"{side}_finger1", "joint2": f"{side}_finger2"}
    add(section(scene, "equality"), "joint", solref=(0.005, 1), **fingers)
