"""One URDF for the whole rig: teleop's own for each arm, with visuals, under one level root."""

from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from act_lifecycle.interfaces.frames import BASE_LINK, RIG_FRAME, arm_frame
from act_tools.visualization.visuals import add_visuals, numbers
from xr_rm_teleop.robots.urdf import attribute
from xr_rm_teleop.settings import TeleopSettings


def rig_urdf(arms: Mapping[str, TeleopSettings], bases_m: Mapping[str, Sequence[float]]) -> str:
    """An arm that is not in `bases_m` has a floating joint, which is URDF's way to say that a pose is unknown."""
    rig = Element("robot", name=next(iter(arms.values())).description.name)
    SubElement(rig, "link", name=RIG_FRAME)
    materials: dict[str | None, Element] = {}
    for side, arm in arms.items():
        robot = ElementTree.fromstring(arm.description.urdf(arm.variant, arm.tool_length_m))
        add_visuals(robot, arm)
        _rename(robot, side)
        materials |= {material.get("name"): material for material in robot.iterfind("material")}
        rig.extend(element for element in robot if element.tag in ("link", "joint"))

        kind = "fixed" if side in bases_m else "floating"
        mount = SubElement(rig, "joint", name=f"{RIG_FRAME}_to_{side}_arm", type=kind)
        SubElement(mount, "parent", link=RIG_FRAME)
        SubElement(mount, "child", link=arm_frame(side, BASE_LINK))
        if side in bases_m:
            SubElement(mount, "origin", xyz=numbers(bases_m[side]), rpy=numbers(np.radians(arm.mounting_rpy_deg)))
    rig.extend(materials.values())
    ElementTree.indent(rig)
    return ElementTree.tostring(rig, encoding="unicode")


def _rename(robot: Element, side: str) -> None:
    """Teleop's poses are in the URDF's root link, and say that it is base_link. So it gets that name."""
    children = {attribute(joint, "child", "link") for joint in robot.iterfind("joint")}
    renamed = {link.attrib["name"]: BASE_LINK for link in robot.iterfind("link") if link.get("name") not in children}
    renamed.setdefault(BASE_LINK, f"urdf_{BASE_LINK}")
    for path, key in (("link", "name"), ("joint/parent", "link"), ("joint/child", "link")):
        for element in robot.iterfind(path):
            name = element.attrib[key]
            element.set(key, arm_frame(side, renamed.get(name, name)))
    for joint in robot.iterfind("joint"):
        joint.set("name", arm_frame(side, joint.attrib["name"]))
        for mimic in joint.findall("mimic"):  # every joint is measured
            joint.remove(mimic)
