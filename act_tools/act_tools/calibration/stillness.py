"""When a live image may be kept: the board and the arm are at rest, somewhere new. Times are in seconds."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from act_tools.calibration.board import Corners, Grey
from act_tools.calibration.lens import rigid
from xr_rm_teleop.control.geometry import Array, Pose

REST_S = 0.5
"""Before the image: far longer than a camera's delay, so the pose needs no alignment."""
_MAX_GAP_S = 0.25
_STILL_M, _STILL_RAD, _STILL_PX = 0.0003, math.radians(0.05), 0.5
_NEW_M, _NEW_RAD, _NEW_PX = 0.03, math.radians(5), 30.0


@dataclass(frozen=True, eq=False)
class Shot:
    time_s: float
    image: Grey
    corners: Corners | None


class Stillness:
    def __init__(self, with_arm: bool) -> None:
        self._with_arm = with_arm
        self._tools: deque[tuple[float, Pose]] = deque(maxlen=4096)
        self._earlier: Shot | None = None
        self._kept_tools: list[Pose] = []
        self._kept_corners: list[Corners] = []

    def add_tool(self, time_s: float, tool: Pose) -> None:
        """A measured pose. Leave out those without valid feedback."""
        self._tools.append((time_s, tool))

    def judge(self, later: Shot) -> tuple[Shot, Array | None] | str:
        """The shot before this one with the tool's pose, or what to wait for. Only a later shot shows rest."""
        shot, self._earlier = self._earlier, later
        if not (shot and shot.corners and later.corners):
            return "the board to come into view"
        corners, tool = shot.corners, self._resting_tool(shot.time_s) if self._with_arm else None
        if isinstance(tool, str):
            return tool
        if corners.shift_px(later.corners) > _STILL_PX:
            return "the board to be still"
        if tool is None:
            if any(corners.shift_px(kept) < _NEW_PX for kept in self._kept_corners):
                return "a new pose"
            self._kept_corners.append(corners)
            return shot, None
        if any(_within(tool, kept, _NEW_M, _NEW_RAD) for kept in self._kept_tools):
            return "a new pose"
        self._kept_tools.append(tool)
        return shot, rigid(tool.rotation, tool.position)

    def _resting_tool(self, time_s: float) -> Pose | str:
        since = [each for each in self._tools if each[0] >= time_s - REST_S]
        times_s = [time_s - REST_S, *(each[0] for each in since)]
        if times_s[-1] < time_s or np.diff(times_s).max() > _MAX_GAP_S:
            return "the arm's feedback"
        _, tool = min(since, key=lambda each: abs(each[0] - time_s))
        return tool if all(_within(tool, other, _STILL_M, _STILL_RAD) for _, other in since) else "the arm to rest"


def _within(one: Pose, other: Pose, limit_m: float, limit_rad: float) -> bool:
    apart_m, apart_rad = one.distance_to(other)
    return apart_m <= limit_m and apart_rad <= limit_rad
