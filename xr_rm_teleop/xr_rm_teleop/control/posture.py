"""Which joints the QP prefers, where more than one set gives the tool's pose.

The smallest step in each cycle does not lead back to the same joints when the tool comes back. So the QP is also
drawn to the joints nearest a fixed posture, which depend on the tool's pose alone. The pull is per metre that the
target moves, not per second: with a still hand there is none.
"""

import math
from collections.abc import Sequence

import numpy as np

from xr_rm_teleop.control.geometry import Array, length

_ROLL_WEIGHT = 5.0
_END_WEIGHT = 0.3
_SETTLING_M = 0.01  # of the target's travel, in which a small offset from the posture falls to 1 / e
_LARGEST_SHARE = 0.5  # of the offset in one step; more could overshoot, as the step is linear
_FASTEST_RAD_PER_M = 12.0
_STILL_M_S = 0.015  # tremor and tracking noise are slower than this
_SMOOTHING_S = 0.1  # of the target's velocity, so that tremor cancels and the pull never ends abruptly
_LONGEST_LEAD_CYCLES = 10  # a target that is further ahead than this is held back by a limit
_SINGULAR_M_PER_RAD = 0.003


class Posture:
    def __init__(
        self, joint_names: Sequence[str], preferred: Array | None, wrist: tuple[str, str] | None, period_s: float
    ) -> None:
        """With no `preferred` joints, they are those from which the arm is first driven.

        `wrist` names the joint that rolls the forearm, and the next one, at whose zero the wrist is straight.
        """
        self._preferred, self._still_m = preferred, _STILL_M_S * period_s
        self._mean_move, self._smoothing = np.zeros(6), -math.expm1(-period_s / _SMOOTHING_S)
        self._weights = np.ones(len(joint_names))
        # Turning about the base or about the tool's axis is no reason to swing the elbow.
        self._weights[[0, -1]] = _END_WEIGHT
        if wrist:
            self._weights[joint_names.index(wrist[0])] = _ROLL_WEIGHT

    def preference(self, q: Array, jacobian: Array, lead_m: float, moved: Array) -> tuple[Array, Array]:
        """The weight of each joint's step, and the step to prefer.

        The target is `lead_m` from the tool, and has moved by the twist `moved` since the last cycle.
        """
        if self._preferred is None:
            self._preferred = q
        # A tool that follows is at least one cycle behind, so a longer move is the jump to a new motion's start.
        if length(moved) > 2 * lead_m:
            moved = moved * (2 * lead_m / length(moved))
        self._mean_move += self._smoothing * (moved - self._mean_move)
        moved_m = length(self._mean_move)
        # The part of the way to the posture that does not move the tool: the weighted null-space projection.
        offset = self._preferred - q
        mobility = jacobian / self._weights
        gram = mobility @ jacobian.T + _SINGULAR_M_PER_RAD**2 * np.eye(6)
        offset = offset - mobility.T @ np.linalg.solve(gram, jacobian @ offset)
        # Each limit is approached smoothly, since a corner would be a step in the joints' acceleration.
        # The limiter shortens the whole step alike, so a pull in proportion to the lead is one per metre of travel.
        travel_m = lead_m * moved_m**2 / (moved_m**2 + self._still_m**2 + (lead_m / _LONGEST_LEAD_CYCLES) ** 2)
        share = travel_m / math.hypot(_SETTLING_M, length(offset) / _FASTEST_RAD_PER_M, travel_m / _LARGEST_SHARE)
        return self._weights, share * offset
