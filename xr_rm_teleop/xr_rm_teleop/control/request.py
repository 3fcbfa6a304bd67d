"""What a source asks of one cycle."""

import enum
import math
from dataclasses import dataclass

from xr_rm_teleop.control.geometry import Array, Pose


class Source(enum.IntEnum):
    """The values are those of ActControlSample."""

    NONE = 0
    OPERATOR = 1
    REPLAY = 2
    POLICY = 3
    HOMING = 4


@dataclass(frozen=True, eq=False)
class Request:
    """With no target, the arm brakes and holds."""

    source: Source = Source.NONE
    target: Pose | Array | None = None
    speed_rad_s: float = math.inf
    gripper: float | None = None
    stop: bool = False  # the arm is not doing as it is told
