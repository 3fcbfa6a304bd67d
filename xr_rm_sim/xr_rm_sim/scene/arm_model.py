"""A MuJoCo arm from a serial URDF, with a two-finger gripper and, on the RM75, a wrist camera."""

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from xr_rm_sim.scene.mjcf import add, section
from xr_rm_sim.settings import SimArm
from xr_rm_teleop.robots.cr5.model import cr5_urdf
from xr_rm_teleop.robots.rm75.model import rm75_urdf

FINGER_TRAVEL_M = 0.0475

_FINGER_LENGTH_M = 0.065
_WHITE, _BLUE, _DARK, _STEEL = "0.93 0.93 0.95 1", "0.2 0.35 0.6 1", "0.13 0.13 0.15 1", "0.62 0.64 0.68 1"


# Both ends, radius and colour of each cylinder, link by link from the base. The CR5's tubes run beside its axes.
_CR5_CYLINDERS = (
    (((0, 0, 0, 0, 0, 0.215), 0.068, _WHITE), ((0, 0, 0.07, 0, 0, 0.08), 0.07, _BLUE)),
    (),
    (
        ((0, 0, 0, 0, 0, 0.2), 0.066, _WHITE),
        ((0, 0, 0.2, 0, 0, 0.208), 0.06, _BLUE),
        ((0, 0, 0.135, -0.427, 0, 0.135), 0.047, _WHITE),
        ((-0.427, 0, -0.035, -0.427, 0, 0.19), 0.056, _WHITE),
        ((-0.427, 0, -0.043, -0.427, 0, 0.198), 0.05, _BLUE),
    ),
    (
        ((0, 0, 0.02, -0.357, 0, 0.02), 0.038, _WHITE),
        ((-0.357, 0, -0.025, -0.357, 0, 0.141), 0.043, _WHITE),
        ((-0.357, 0, -0.032, -0.357, 0, -0.025), 0.038, _BLUE),
    ),
    (((0, 0.05, 0, 0, -0.116, 0), 0.044, _WHITE), ((0, 0.057, 0, 0, 0.05, 0), 0.038, _BLUE)),
    (((0, -0.05, 0, 0, 0.1, 0), 0.045, _WHITE), ((0, -0.057, 0, 0, -0.05, 0), 0.038, _BLUE)),
    (((0, 0, -0.005, 0, 0, 0.003), 0.04, _STEEL),),
)


def add_arm(scene: Element, side: str, arm: SimArm, base_m: Sequence[float]) -> None:
    """Names start with the side: right_joint1, right_tcp, right_finger1."""
    is_cr5 = arm.robot == "cr5"
    urdf = cr5_urdf(arm.tool_length_m) if is_cr5 else rm75_urdf(arm.variant, arm.tool_length_m)
    links = [add(section(scene, "worldbody"), "body", pos=base_m)]
    add(links[0], "geom", type="box", size=(0.1, 0.1, 0.008), pos=(0, 0, 0.008), rgba=_DARK)
    robot = ElementTree.fromstring(urdf)
    for number, joint in enumerate(robot.findall("joint[@type='revolute']"), 1):
        name = f"{side}_joint{number}"
        origin, limit, axis = (section(joint, tag).attrib for tag in ("origin", "limit", "axis"))
        links.append(body := add(links[-1], "body", pos=origin["xyz"], euler=origin["rpy"], gravcomp=1))
        if not is_cr5:
            _draw_rm75_joint(links[-2], body, number, origin["xyz"])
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
    if is_cr5:
        for link, cylinders in zip(links, _CR5_CYLINDERS, strict=True):
            for ends_m, radius_m, colour in cylinders:
                add(link, "geom", type="cylinder", fromto=ends_m, size=radius_m, rgba=colour)
    else:
        _add_wrist_camera(links[-1], side, arm.tool_length_m - _FINGER_LENGTH_M)
    _add_gripper(scene, links[-1], side, arm.tool_length_m)


def _draw_rm75_joint(parent: Element, child: Element, number: int, xyz: str) -> None:
    radius_m = 0.052 - 0.003 * number
    if any(map(float, xyz.split())):
        add(parent, "geom", type="cylinder", fromto=f"0 0 0 {xyz}", size=radius_m, rgba=_WHITE)
    else:  # The joint is at its parent's origin, so it is a hinge across the link.
        add(parent, "geom", type="sphere", size=radius_m + 0.008, rgba=_WHITE)
    add(child, "geom", type="cylinder", size=(radius_m * 0.8, 0.004 if number % 2 else radius_m + 0.012), rgba=_BLUE)


def _add_wrist_camera(flange: Element, side: str, palm_m: float) -> None:
    """On the flange's -x side, which is up at home."""
    add(flange, "geom", type="box", size=(0.033, 0.021, 0.012), pos=(-0.053, 0, palm_m - 0.014), rgba=_STEEL)
    view = {"pos": (-0.075, 0, palm_m), "xyaxes": (0, -1, 0, -0.79, 0, 0.62), "fovy": 80}
    add(flange, "camera", name=f"cam_{side}_wrist", **view)


def _add_gripper(scene: Element, flange: Element, side: str, tool_m: float) -> None:
    """The fingers close along the flange's y axis."""
    palm_m = tool_m - _FINGER_LENGTH_M
    add(flange, "site", name=f"{side}_tcp", pos=(0, 0, tool_m))
    add(flange, "geom", type="cylinder", fromto=(0, 0, 0, 0, 0, palm_m - 0.02), size=0.033, rgba=_DARK)
    add(flange, "geom", class_="solid", type="box", size=(0.02, 0.06, 0.014), pos=(0, 0, palm_m - 0.014), rgba=_DARK)
    for number, sign in ((1, 1), (2, -1)):
        name = f"{side}_finger{number}"
        finger = add(flange, "body", pos=(0, sign * 0.005, tool_m), gravcomp=1)
        add(finger, "joint", name=name, type="slide", axis=(0, sign, 0), armature=0.5, damping=30)
        add(finger, "geom", type="box", size=(0.009, 0.004, 0.03), pos=(0, sign * 0.004, -0.04), rgba=_STEEL)
        add(finger, "geom", name=name, class_="pad", type="box", size=(0.014, 0.005, 0.022), rgba=_DARK)
        add(section(scene, "actuator"), "position", name=name, joint=name, kp=2000, forcerange=(-25, 25))
    fingers = {"joint1": f"{side}_finger1", "joint2": f"{side}_finger2"}
    add(section(scene, "equality"), "joint", solref=(0.005, 1), **fingers)
