"""Whether the arm follows its targets, given that it lags and that its encoders are noisy."""

import math

import numpy as np

from xr_rm_teleop.control.faults.lag import LagMeter
from xr_rm_teleop.control.geometry import Array, largest
from xr_rm_teleop.robots.devices import Feedback
from xr_rm_teleop.settings import TeleopSettings

# An arm at rest may be this far from its target, through sag and friction.
SETTLED_RAD = math.radians(2)
MOVED_RAD = math.radians(0.1)  # more than encoder noise, or the creep of an arm at rest
_COMMANDED_RAD = math.radians(0.4)  # a healthy joint answers this with more than MOVED_RAD
_STALL_S = 0.48  # on top of the lag; the rest of half a second is for the cycle that notices
_FIRST_MARGIN_S = 0.13  # on top of the longest lag, until the lag has been measured


class FollowingWatch:
    """Each joint is compared with itself, since it last moved. So neither sag nor a steady lag counts against it."""

    def __init__(self, settings: TeleopSettings, joint_names: list[str]) -> None:
        self._limits, self._names = settings.limits, joint_names
        self._lag = LagMeter(settings, len(joint_names))
        self._assumed_lag_s = settings.longest_lag_s + _FIRST_MARGIN_S - _STALL_S
        self._anchor: tuple[Array, Array] | None = None  # each joint's angle and target when it last moved
        self._commanded_s = np.full(len(joint_names), np.inf)  # since when each has been expected to move
        self.moved_s = -math.inf  # when any joint last did

    @property
    def response_s(self) -> float:
        """A healthy arm has answered a target after this long."""
        return self._lag.lag_s(assumed_s=self._assumed_lag_s) + _STALL_S

    def sent(self, q_target: Array, now_ns: int) -> None:
        self._lag.add_target(q_target, now_ns / 1e9)
        self._note_commands(q_target, now_ns / 1e9)

    def reset(self) -> None:
        """The arm has no target."""
        if self._anchor is not None:
            self._anchor = None
            self._commanded_s[:] = np.inf
            self._lag.forget_targets()

    def problem(self, feedback: Feedback, q_target: Array) -> str:
        """Call in every cycle in which the arm has a target. Times are the feedback's, so late feedback is no stall."""
        q, time_s = feedback.q, feedback.received_ns / 1e9
        anchor_q, anchor_target = self._anchor = self._anchor or (q.copy(), q_target.copy())
        if (moved := np.abs(q - anchor_q) > MOVED_RAD).any():
            anchor_q[moved], anchor_target[moved], self._commanded_s[moved] = q[moved], q_target[moved], np.inf
            self.moved_s = time_s
            self._lag.measure(q, time_s)
        self._note_commands(q_target, time_s)

        joint = int(self._commanded_s.argmin())
        if (waited_s := time_s - self._commanded_s[joint]) > _STALL_S and waited_s > self.response_s:
            self._lag.forget_lag()  # had it grown, the arm would never get far enough to show that
            return (
                f"{self._names[joint]} has not moved for {waited_s:.1f} s, with its target "
                f"{math.degrees(abs(q_target[joint] - q[joint])):.1f} degrees away; see whether the arm is blocked, "
                "or set limits.arm_lag_s if it is only slow to answer"
            )
        limit_rad = math.radians(self._limits.following_error_deg)
        if largest(q - q_target) > limit_rad:
            error_rad = self._lag.following_error_rad(q, q_target, time_s)
            if largest(error_rad) > limit_rad:
                return (
                    f"{self._names[error_rad.argmax()]} is over {self._limits.following_error_deg:g} degrees from "
                    "its target; see whether the arm is blocked, or lower limits.joint_speed_deg_s"
                )
        return ""

    def _note_commands(self, q_target: Array, time_s: float) -> None:
        """A joint is expected to move if its target has moved away from it, or is further off than sag explains."""
        if self._anchor is not None:
            anchor_q, anchor_target = self._anchor
            off_rad = np.abs(q_target - anchor_q)
            commanded = (np.minimum(off_rad, np.abs(q_target - anchor_target)) > _COMMANDED_RAD) | (
                off_rad > SETTLED_RAD
            )
            self._commanded_s = np.where(commanded, np.minimum(self._commanded_s, time_s), np.inf)
