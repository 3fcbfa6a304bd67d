"""How the RM75 and its wrist camera are drawn."""

from collections.abc import Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element

from xr_rm_sim.mjcf import BLUE, STEEL, WHITE, add


def draw_links(links: Sequence[Element]) -> None:
    for number, (parent, child) in enumerate(pairwise(links), 1):
        radius_m = 0.052 - 0.003 * number
        joint_xyz = child.attrib["pos"]
        if any(float(value) != 0 for value in joint_xyz.split()):
            add(parent, "geom", type="cylinder", fromto=f"0 0 0 {joint_xyz}", size=radius_m, rgba=WHITE)
        else:  # The joint is at its parent's origin, so it is a hinge across the link.
            add(parent, "geom", type="sphere", size=radius_m + 0.008, rgba=WHITE)
        half_length_m = 0.004 if number % 2 else radius_m + 0.012
        add(child, "geom", type="cylinder", size=(radius_m * 0.8, half_length_m), rgba=BLUE)


def add_wrist_camera(flange: Element, name: str, palm_m: float) -> None:
    """Mount the camera on the flange's -x side, which is up in the home pose."""
    add(flange, "geom", type="box", size=(0.033, 0.021, 0.012), pos=(-0.053, 0, palm_m - 0.014), rgba=STEEL)
    add(flange, "camera", name=name, pos=(-0.075, 0, palm_m), xyaxes=(0, -1, 0, -0.79, 0, 0.62), fovy=80)
