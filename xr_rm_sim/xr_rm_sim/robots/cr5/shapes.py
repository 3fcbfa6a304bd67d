"""How the CR5 is drawn."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from xr_rm_sim.mjcf import BLUE, STEEL, WHITE, add

# Both ends, radius and colour of each cylinder, link by link from the base. The CR5's tubes run beside its axes.
_CYLINDERS = (
    (((0, 0, 0, 0, 0, 0.215), 0.068, WHITE), ((0, 0, 0.07, 0, 0, 0.08), 0.07, BLUE)),
    (),
    (
        ((0, 0, 0, 0, 0, 0.2), 0.066, WHITE),
        ((0, 0, 0.2, 0, 0, 0.208), 0.06, BLUE),
        ((0, 0, 0.135, -0.427, 0, 0.135), 0.047, WHITE),
        ((-0.427, 0, -0.035, -0.427, 0, 0.19), 0.056, WHITE),
        ((-0.427, 0, -0.043, -0.427, 0, 0.198), 0.05, BLUE),
    ),
    (
        ((0, 0, 0.02, -0.357, 0, 0.02), 0.038, WHITE),
        ((-0.357, 0, -0.025, -0.357, 0, 0.141), 0.043, WHITE),
        ((-0.357, 0, -0.032, -0.357, 0, -0.025), 0.038, BLUE),
    ),
    (((0, 0.05, 0, 0, -0.116, 0), 0.044, WHITE), ((0, 0.057, 0, 0, 0.05, 0), 0.038, BLUE)),
    (((0, -0.05, 0, 0, 0.1, 0), 0.045, WHITE), ((0, -0.057, 0, 0, -0.05, 0), 0.038, BLUE)),
    (((0, 0, -0.005, 0, 0, 0.003), 0.04, STEEL),),
)


def draw_links(links: Sequence[Element]) -> None:
    for link, cylinders in zip(links, _CYLINDERS, strict=True):
        for ends_m, radius_m, colour in cylinders:
            add(link, "geom", type="cylinder", fromto=ends_m, size=radius_m, rgba=colour)
