"""Reads a robot's URDF, and adds the tool to it."""

import math
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

from act_lifecycle.errors import Refusal
from xr_rm_teleop.robots.shapes import Capsule, Parts

_DEFAULT_RADIUS_M = 0.06
_SHORTEST_DEFAULT_PART_M = 0.2  # the two neighbours of a shorter part would be too near each other at every bend


def packaged_robot(name: str) -> ElementTree.Element:
    return ElementTree.fromstring((files(f"xr_rm_teleop.robots.{name}") / f"{name}.urdf").read_text(encoding="utf-8"))


def urdf_from_file(path: Path, flange: str) -> Callable[[str, float], str]:
    """A description's `urdf`, for a robot with one variant. `flange` is the link that carries the tool."""

    def build(_variant: str, tool_length_m: float) -> str:
        try:
            robot = ElementTree.parse(path).getroot()
        except (OSError, ElementTree.ParseError) as error:
            raise Refusal(f"{path} cannot be read as a URDF ({error}); correct the path or the file") from None
        _check_arm(robot, path, flange)
        # Kinematics needs no shapes, and Placo refuses a URDF whose mesh files it cannot find.
        for link in robot.iterfind("link"):
            for shape in link.findall("*/geometry/mesh/../.."):
                link.remove(shape)
        return with_tool(robot, flange, tool_length_m)

    return build


def with_tool(robot: ElementTree.Element, flange: str, tool_length_m: float) -> str:
    """URDF text with a fixed link `tcp`, `tool_length_m` along the flange's +z."""
    ElementTree.SubElement(robot, "link", name="tcp")
    tool = ElementTree.SubElement(robot, "joint", name="tool", type="fixed")
    ElementTree.SubElement(tool, "parent", link=flange)
    ElementTree.SubElement(tool, "child", link="tcp")
    ElementTree.SubElement(tool, "origin", xyz=f"0 0 {tool_length_m}", rpy="0 0 0")
    return ElementTree.tostring(robot, encoding="unicode")


def attribute(joint: ElementTree.Element, tag: str, name: str, default: str = "") -> str:
    element = joint.find(tag)
    return default if element is None else element.get(name, default)


def vector(joint: ElementTree.Element, tag: str, name: str, default: str = "0 0 0") -> tuple[float, float, float]:
    x, y, z = map(float, attribute(joint, tag, name, default).split())
    return x, y, z


def chain(tree: ElementTree.Element, link: str) -> list[ElementTree.Element]:
    """The joints from the base to a link."""
    joint = tree.find(f"joint/child[@link='{link}']/..")
    return [] if joint is None else [*chain(tree, attribute(joint, "parent", "link")), joint]


def default_parts(tree: ElementTree.Element) -> Parts:
    """For a robot that describes none: a capsule from each joint to the next, in parts named after their first link."""
    parts: list[list[Capsule]] = [[]]
    for joint in chain(tree, "tcp")[:-1]:
        if sum(math.hypot(*capsule.end_m) for capsule in parts[-1]) >= _SHORTEST_DEFAULT_PART_M:
            parts.append([])
        end_m = vector(joint, "origin", "xyz")
        parts[-1].append(Capsule(attribute(joint, "parent", "link"), (0, 0, 0), end_m, _DEFAULT_RADIUS_M))
    if len(parts) > 1 and sum(math.hypot(*capsule.end_m) for capsule in parts[-1]) < _SHORTEST_DEFAULT_PART_M:
        parts[-2:] = [parts[-2] + parts[-1]]
    return {part[0].link: part for part in parts}


def _check_arm(robot: ElementTree.Element, path: Path, flange: str) -> None:
    links = [link.get("name", "") for link in robot.iterfind("link")]
    if flange not in links:
        raise Refusal(f"{path} has no link {flange!r}; as the flange, name one of {', '.join(links)}")
    if "tcp" in links or robot.find("joint[@name='tool']") is not None:
        raise Refusal(f"{path} has a link tcp or a joint tool, which teleop adds itself; rename it")
    for joint in robot.iterfind("joint"):
        has_limits = joint.find("limit[@lower][@upper]") is not None
        if joint.get("type") != "fixed" and not (joint.get("type") == "revolute" and has_limits):
            raise Refusal(f"{path}: make joint {joint.get('name')} fixed, or revolute with a lower and an upper limit")
