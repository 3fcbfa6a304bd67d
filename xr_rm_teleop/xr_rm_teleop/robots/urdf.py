"""The packaged URDFs, and the tool that is added to them."""

from importlib.resources import files
from xml.etree import ElementTree


def packaged_robot(name: str) -> ElementTree.Element:
    return ElementTree.fromstring((files(f"xr_rm_teleop.robots.{name}") / f"{name}.urdf").read_text(encoding="utf-8"))


def with_tool(robot: ElementTree.Element, flange: str, tool_length_m: float) -> str:
    """URDF text with a fixed link `tcp`, `tool_length_m` along the flange's +z."""
    ElementTree.SubElement(robot, "link", name="tcp")
    tool = ElementTree.SubElement(robot, "joint", name="tool", type="fixed")
    ElementTree.SubElement(tool, "parent", link=flange)
    ElementTree.SubElement(tool, "child", link="tcp")
    ElementTree.SubElement(tool, "origin", xyz=f"0 0 {tool_length_m}", rpy="0 0 0")
    return ElementTree.tostring(robot, encoding="unicode")
