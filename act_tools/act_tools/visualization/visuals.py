"""Draws an arm in its URDF, with the shapes that collision avoidance keeps clear."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from xr_rm_teleop.control.geometry import Array, length, rotation_from_z, to_rpy_deg
from xr_rm_teleop.robots.shapes import Capsule
from xr_rm_teleop.robots.urdf import default_parts
from xr_rm_teleop.settings import TeleopSettings

# RViz looks a material up by its name, which must not be one of a user's URDF.
_LIGHT = ("act_light", (0.9, 0.9, 0.92, 1))
_BLUE = ("act_blue", (0.35, 0.55, 0.8, 1))
_ENVELOPE = ("act_envelope", (0.6, 0.6, 0.6, 0.4))

_Material = tuple[str, tuple[float, ...]]


def numbers(values: Iterable[float]) -> str:
    """As the value of a URDF attribute."""
    return " ".join(repr(float(value)) for value in values)


def add_visuals(robot: Element, arm: TeleopSettings) -> None:
    """A link that has visuals of its own keeps them, and gets no more."""
    bare = {link.attrib["name"]: link for link in robot.iterfind("link") if link.find("visual") is None}
    for number, capsules in enumerate((arm.description.parts or default_parts(robot)).values()):
        # Default parts share a sphere at each joint, which would flicker between two colours.
        material = _BLUE if number % 2 and arm.description.parts else _LIGHT
        for capsule in capsules:
            if capsule.link in bare:
                _add_capsule(bare[capsule.link], capsule, material)

    if (tcp := bare.get("tcp")) is None:
        return
    tool, flange_m = arm.collisions, np.array([0, 0, -arm.tool_length_m])
    _add_cylinder(tcp, flange_m, np.array([0, 0, tool.tool_tip_m]), tool.tool_radius_m, _ENVELOPE)
    if tool.camera_centre_m and tool.camera_radius_m:
        _add_sphere(tcp, flange_m + tool.camera_centre_m, tool.camera_radius_m, _ENVELOPE)


def _add_capsule(link: Element, capsule: Capsule, material: _Material) -> None:
    """Humble's URDF has no capsule."""
    start_m, end_m = np.array(capsule.start_m, float), np.array(capsule.end_m, float)
    _add_cylinder(link, start_m, end_m, capsule.radius_m, material)
    for centre_m in (start_m, end_m):
        _add_sphere(link, centre_m, capsule.radius_m, material)


def _add_cylinder(link: Element, start_m: Array, end_m: Array, radius_m: float, material: _Material) -> None:
    if length_m := length(end_m - start_m):
        rpy = np.radians(to_rpy_deg(rotation_from_z(end_m - start_m)))
        geometry = _add_visual(link, (start_m + end_m) / 2, rpy, material)
        SubElement(geometry, "cylinder", radius=str(radius_m), length=str(length_m))


def _add_sphere(link: Element, centre_m: Array, radius_m: float, material: _Material) -> None:
    SubElement(_add_visual(link, centre_m, np.zeros(3), material), "sphere", radius=str(radius_m))


def _add_visual(link: Element, centre_m: Array, rpy: Array, material: _Material) -> Element:
    """Returns its empty geometry."""
    visual, (name, rgba) = SubElement(link, "visual"), material
    SubElement(visual, "origin", xyz=numbers(centre_m), rpy=numbers(rpy))
    SubElement(SubElement(visual, "material", name=name), "color", rgba=numbers(rgba))
    return SubElement(visual, "geometry")
