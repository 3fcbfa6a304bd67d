"""The shapes that enclose a robot's links, for collision avoidance."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Capsule(NamedTuple):
    """Every point within `radius_m` of a line segment. The ends are in the frame of the URDF's `link`."""

    link: str
    start_m: tuple[float, float, float]
    end_m: tuple[float, float, float]
    radius_m: float


Parts = Mapping[str, Sequence[Capsule]]
"""By the name that the operator is told, in order from the base to the flange.

A part is not checked against the next one: they touch at their joint, whose limits must keep them apart.
"""
