"""What the simulator needs to know about a robot. Each robot's folder holds one description."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

from xr_rm_sim.robots.controller import Controller
from xr_rm_sim.robots.servo import Plant


@dataclass(frozen=True)
class ControllerOptions:
    """The settings of one emulated controller, as `SimArm` and `SimSettings` explain them. It uses those it needs."""

    home_deg: tuple[float, ...]
    port: int
    motion_port: int
    feedback_port: int
    variant: str
    generation: int
    servo_replies: bool
    lag_s: float


@dataclass(frozen=True)
class SimRobot:
    name: str
    """The value of the setting `robot`."""
    home_deg: tuple[float, ...]
    """One angle for each joint. In this pose the tool points at the plant."""
    urdf: Callable[[str, float], str]
    """Returns a serial URDF, given the variant and the tool's length in metres."""
    make_controller: Callable[[ControllerOptions, Plant], Controller[Any]]
    draw_links: Callable[[Sequence[Element]], None]
    """Adds visible shapes to the MuJoCo bodies: the base first, then the link after each joint."""
    add_wrist_camera: Callable[[Element, str, float], None] | None = None
    """Given the flange's body, the camera's name and the flange-to-palm distance in metres. None if there is none."""
    check_variant: Callable[[str], object] | None = None
    """Raises ValueError for an unknown variant. None if the robot has no variants."""
