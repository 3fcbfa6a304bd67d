"""What the launcher tells the visualization process, as JSON.

Only the standard library, so that the process starts without loading the settings or the robots.
"""

from collections.abc import Sequence
from typing import Literal, TypedDict

ShapeKind = Literal["box", "box_edges", "cylinder"]


class Placement(TypedDict):
    """A pose in the frame `parent`."""

    parent: str
    position_m: Sequence[float]
    quaternion_xyzw: Sequence[float]


class Shape(Placement):
    name: str
    kind: ShapeKind
    size_m: Sequence[float]
    """The whole lengths along its x, y and z. A cylinder's axis is z."""
    rgba: Sequence[float]


class ArmPlan(TypedDict):
    side: str
    sample_topic: str


class Plan(TypedDict):
    urdf: str
    cameras: dict[str, Placement]
    """The calibrated transforms, by child frame."""
    arms: list[ArmPlan]
    scene: list[Shape]
    warnings: list[str]
