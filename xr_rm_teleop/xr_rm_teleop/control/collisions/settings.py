"""Settings of the obstacles, and of the tool and wrist camera that the arm carries."""

import math
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from act_lifecycle.settings import Settings

MAX_OBSTACLES = 16  # each one costs time in the control cycle

_NEEDED = {
    "box": ("centre_m", "size_m"),
    "cylinder": ("centre_m", "radius_m", "length_m"),
    "plane": ("point_m", "normal"),
}
# Bounded, so that millimetres typed for metres are refused.
_Position = Annotated[tuple[Annotated[float, Field(ge=-3, le=3)], ...], Field(min_length=3, max_length=3)]
_Length = Annotated[float, Field(gt=0, le=6)]


class Obstacle(Settings):
    """In the base frame."""

    shape: Literal["box", "cylinder", "plane"]
    centre_m: _Position | None = None
    size_m: tuple[_Length, ...] | None = Field(default=None, min_length=3, max_length=3)
    """A box's whole lengths along its x, y and z."""
    radius_m: float | None = Field(default=None, gt=0, le=3)
    length_m: _Length | None = None
    """A cylinder's whole length, along its z."""
    rpy_deg: tuple[Annotated[float, Field(ge=-360, le=360)], ...] | None = Field(
        default=None, min_length=3, max_length=3
    )
    """Turns a box or a cylinder about its centre."""
    point_m: _Position | None = None
    """Any point of a plane."""
    normal: tuple[float, ...] | None = Field(default=None, min_length=3, max_length=3)
    """Points from a plane to the side where the arm may be."""

    @model_validator(mode="after")
    def _fits_shape(self) -> "Obstacle":
        needed = _NEEDED[self.shape]
        allowed = ("shape", *needed) if self.shape == "plane" else ("shape", *needed, "rpy_deg")
        for key, value in self:
            if value is not None and key not in allowed:
                raise ValueError(f"a {self.shape} has no {key}; describe it with {', '.join(allowed[1:])}")
        if missing := [key for key in needed if getattr(self, key) is None]:
            raise ValueError(f"a {self.shape} needs {', '.join(needed)}; add {' and '.join(missing)}")
        if self.normal and not 1e-6 < math.hypot(*self.normal) < 1e6:
            raise ValueError("normal is not a direction; point it to the free side, such as [0, 0, 1] for a floor")
        return self


MOUNTING_SURFACE = Obstacle(shape="plane", point_m=(0, 0, 0), normal=(0, 0, 1))


def _check_obstacles(obstacles: dict[str, Obstacle]) -> dict[str, Obstacle]:
    if len(obstacles) > MAX_OBSTACLES:
        raise ValueError(f"there are {len(obstacles)}, limit {MAX_OBSTACLES}; enclose neighbours in one box")
    for name in obstacles:
        if not re.fullmatch(r"[\w-]{1,40}", name):
            raise ValueError(f"the name {name!r:.60} cannot be used; write up to 40 letters, digits, _ and -")
    return obstacles


Obstacles = Annotated[dict[str, Obstacle], AfterValidator(_check_obstacles)]


class CollisionSettings(Settings):
    margin_m: float = Field(default=0.01, ge=0, le=0.2)
    """The least distance from the arm to an obstacle or to the mounting surface."""
    self_margin_m: float = Field(default=0.01, ge=0, le=0.02)
    """The least distance between two parts of the arm."""
    mounting_surface: bool | None = None
    """Whether the base's plane z = 0 is an obstacle. Unset, it is, unless the workspace reaches below it."""
    tool_radius_m: float = Field(default=0.065, ge=0.01, le=0.2)
    """Of a cylinder about the flange's z axis that encloses the open gripper."""
    tool_tip_m: float = Field(default=0.025, ge=0, le=0.3)
    """How far the fingers reach past the TCP."""
    camera_radius_m: float = Field(default=0.045, ge=0, le=0.2)
    """Of a sphere that encloses the wrist camera. 0 if there is none."""
    camera_centre_m: tuple[Annotated[float, Field(ge=-0.6, le=0.6)], ...] | None = Field(
        default=None, min_length=3, max_length=3
    )
    """In the flange's frame. Unset, room is kept for the camera on every side of the tool."""
