"""Finds actions that are valid one by one, but that no healthy replay or policy sends."""

import math
from collections import deque

from xr_rm_teleop.control.geometry import largest
from xr_rm_teleop.robots.devices import Command

# A policy trained on a faster rig gets ahead of the limiter within each chunk, and falls back at the next.
_FAR_M, _FAR_DEG, _FAR_S = 0.1, 30.0, 1.5
_TOO_FAR_M, _TOO_FAR_DEG = 0.3, 90.0
_DIVERTED_M, _DIVERTED_S = 0.03, 0.2
# A pick with a second try has four reversals, over several seconds.
_CHATTER_REVERSALS, _CHATTER_S = 6, 3.0
_REVERSAL = 0.25  # of the gripper's travel


class RunWatch:
    """One for each run. Each check returns why it must end, or nothing."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._far_s = 0.0  # counts down while the target is near, so a target that flickers is caught too
        self._diverted_s = 0.0
        self._extreme: float | None = None  # the furthest that the gripper's target has gone in its direction
        self._direction = 0.0
        self._reversals_s: deque[float] = deque(maxlen=_CHATTER_REVERSALS)

    def diverted(self, wanted: Command, allowed: Command, contact: str) -> str:
        """For a replay, which cannot see that it has been led around an obstacle. `contact` names that one."""
        off = bool(contact) and allowed.tcp.distance_to(wanted.tcp)[0] > _DIVERTED_M
        self._diverted_s = self._diverted_s + self._period_s if off else 0.0
        if self._diverted_s <= _DIVERTED_S:
            return ""
        return f"{contact}, which keeps the tool over {_DIVERTED_M * 1000:g} mm from the episode; check the obstacles"

    def held_back(self, wanted: Command, allowed: Command, contact: str) -> str:
        shift_m, turn_rad = allowed.tcp.distance_to(wanted.tcp)
        angle_deg = math.degrees(max(turn_rad, largest(wanted.q - allowed.q)))
        far = shift_m > _FAR_M or angle_deg > _FAR_DEG
        self._far_s = max(self._far_s + (self._period_s if far else -self._period_s), 0.0)
        if shift_m > _TOO_FAR_M or angle_deg > _TOO_FAR_DEG:
            limit = f"{_TOO_FAR_M * 1000:g} mm or {_TOO_FAR_DEG:g} degrees"
        elif self._far_s > _FAR_S:
            limit = f"{_FAR_M * 1000:g} mm or {_FAR_DEG:g} degrees for {_FAR_S:g} s"
        else:
            return ""
        return (
            f"the limits hold the arm {shift_m * 1000:.0f} mm and {angle_deg:.0f} degrees back from its target, "
            f"limit {limit}; " + (contact or "check the actions against the rig's workspace and speed limits")
        )

    def chatter(self, opening: float, now_ns: int) -> str:
        """`opening` is the gripper's target."""
        change = 0.0 if self._extreme is None else opening - self._extreme
        if self._extreme is None or change * self._direction > 0:
            self._extreme = opening
        elif abs(change) >= _REVERSAL:
            self._extreme, self._direction = opening, change
            self._reversals_s.append(now_ns / 1e9)
            span_s = self._reversals_s[-1] - self._reversals_s[0]
            if len(self._reversals_s) == _CHATTER_REVERSALS and span_s < _CHATTER_S:
                return (
                    f"the gripper chatters: {_CHATTER_REVERSALS} reversals in {span_s:.1f} s, limit "
                    f"{_CHATTER_REVERSALS - 1} in {_CHATTER_S:g} s; check the actions' gripper values"
                )
        return ""
