"""What a source asks of one cycle."""

import math
from dataclasses import dataclass

from act_lifecycle.interfaces.codes import Source
from xr_rm_teleop.control.geometry import Array, Pose


@dataclass(frozen=True, eq=False)
class Request:
    """With no target, the arm brakes and holds."""

    source: Source = Source.NONE
    target: Pose | Array | None = None
    speed_rad_s: float = math.inf
    gripper: float | None = None
    stop: bool = False  # also tell the arm to stop, because it does not follow
