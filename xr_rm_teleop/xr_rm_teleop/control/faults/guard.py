"""Decides from the feedback whether the arm may be sent anything."""

import math

import numpy as np

from xr_rm_teleop.control.faults.following import FollowingWatch
from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.devices import Feedback
from xr_rm_teleop.settings import LimitSettings

# A joint that is less far past its limit is brought back by the first command.
_PAST_LIMIT_RAD = math.radians(3)
# A brief fault is held for this long, so that it is seen and the arm has stopped before anything new is sent.
_HOLD_NS = 500_000_000


class Guard:
    def __init__(self, limits: LimitSettings, kinematics: Kinematics, following: FollowingWatch, say: Say) -> None:
        self._following = following
        self._limits, self._names, self._say = limits, kinematics.joint_names, say
        self._lower, self._upper = kinematics.lower, kinematics.upper
        self._until_ns = 0
        self.fault = ""
        self.fault_count = 0
        self.feedback_age_s = math.inf
        self.feedback_valid = False

    def check(self, feedback: Feedback | None, link_problem: str, q_target: Array | None, now_ns: int) -> None:
        """`q_target` is what the arm should be following, if anything."""
        if q_target is None:
            self._following.reset()
        timeout_s = self._limits.feedback_timeout_s
        self.feedback_age_s = (now_ns - feedback.received_ns) / 1e9 if feedback else math.inf
        self.feedback_valid = self.feedback_age_s <= timeout_s
        if link_problem:
            self.trip(link_problem, now_ns, hold=False)
        elif feedback is None or not self.feedback_valid:
            self.trip(
                f"no joint feedback within {timeout_s * 1000:.0f} ms; check the cable and the arm's power", now_ns
            )
        elif cause := feedback.error or self._joint_problem(feedback, q_target):
            self.trip(cause, now_ns)
        elif self.fault and now_ns >= self._until_ns:
            self.fault = ""
            self._say("arm ready")

    def trip(self, cause: str, now_ns: int, *, hold: bool = True) -> None:
        if not self.fault:
            self.fault_count += 1
        if hold:
            self._until_ns = now_ns + _HOLD_NS
        if cause != self.fault:
            self._say(f"arm not ready: {cause}")
        self.fault = cause

    def _joint_problem(self, feedback: Feedback, q_target: Array | None) -> str:
        past = np.maximum(feedback.q - self._upper, self._lower - feedback.q)
        if max(past.tolist()) > _PAST_LIMIT_RAD:
            return (
                f"{self._names[past.argmax()]} is over {math.degrees(_PAST_LIMIT_RAD):.0f} degrees past its limit; "
                "move it back with the teach pendant"
            )
        return "" if q_target is None else self._following.problem(feedback, q_target)
