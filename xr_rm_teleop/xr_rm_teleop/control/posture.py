"""Which joints the QP prefers, where more than one set gives the tool's pose.

The smallest step in each cycle does not lead back to the same joints when the tool comes back. So the QP is also
drawn to the joints nearest a fixed posture, which depend on the tool's pose alone. The pull is per metre that the
target moves, not per second: with a still hand there is none.
"""

import math
from collections.abc import Sequence

import numpy as np

from xr_rm_teleop.control.geometry import Array, length

_ROLL_WEIGHT = (
    3.0  # of the forearm's roll, against 1 for other joints: the elbow swings so that the wrist need not flip
)
_END_WEIGHT = 0.5  # of the first and last joints: turning about the base or the tool's axis should not swing the elbow
_SINGULAR_M_PER_RAD = 0.003  # joint motion that moves the tool by less than this counts as not moving it

_SETTLING_M = 0.02  # of the target's travel, in which a small offset from the posture falls to 1 / e
_FASTEST_RAD_PER_M = 12.0  # at which a large offset falls
_LARGEST_SHARE = 0.5  # of the offset in one step; more could overshoot, as the step is linear

_DEAD_BAND_M = 0.005  # tremor, sway and tracking noise stay within it; as a turn, it is one degree
_STILL_M_S = 0.005  # the pull fades below this speed
_SMOOTHING_S = 0.1  # of the target's velocity, so that the pull never starts or ends abruptly
_LONGEST_LEAD_CYCLES = 10  # a target that is further ahead than this is held back by a limit

_STRAIGHT_WRIST_RAD = math.radians(15)
_ROLL_DAMPING_M = 0.7  # divided by the target's travel in a cycle, it is the roll's extra weight at a straight wrist
_LARGEST_WEIGHT = 1e6


class Posture:
    def __init__(
        self, joint_names: Sequence[str], preferred: Array | None, wrist: tuple[str, str] | None, period_s: float
    ) -> None:
        """With no `preferred` joints, they are those from which the arm is first driven.

        `wrist` names the joint that rolls the forearm, and the next one, at whose zero the wrist is straight.
        """
        self._preferred, self._still_m = preferred, _STILL_M_S * period_s
        self._ahead, self._smoothing = np.zeros(6), -math.expm1(-period_s / _SMOOTHING_S)
        self._wrist = [joint_names.index(name) for name in wrist or ()]
        self._weights = np.ones(len(joint_names))
        self._weights[[0, -1]] = _END_WEIGHT
        self._weights[self._wrist[:1]] = _ROLL_WEIGHT

    def preference(self, q: Array, jacobian: Array, lead_m: float, moved: Array, *, exact: bool) -> tuple[Array, Array]:
        """The weight of each joint's step, and the step to prefer.

        The target is `lead_m` from the tool, and has moved by the twist `moved` since the last cycle.
        With `exact`, the wrist is not slowed.
        """
        travel_m = self._travel_m(moved, lead_m)
        offset = self._offset(q, jacobian)
        # Each limit is approached smoothly, since a corner would be a step in the joints' acceleration.
        # The limiter shortens the whole step alike, so a pull in proportion to the lead is one per metre of travel.
        pull_m = lead_m * travel_m**2 / (travel_m**2 + self._still_m**2 + (lead_m / _LONGEST_LEAD_CYCLES) ** 2)
        share = pull_m / math.hypot(_SETTLING_M, length(offset) / _FASTEST_RAD_PER_M, pull_m / _LARGEST_SHARE)
        return self._weights if exact else self._step_weights(q, travel_m), share * offset

    def _travel_m(self, moved: Array, lead_m: float) -> float:
        """This cycle's travel of a point that follows the target with a dead band and a first-order lag."""
        self._ahead += moved
        if (ahead_m := length(self._ahead)) <= _DEAD_BAND_M:
            return 0.0
        # A tool that follows is at least one cycle behind. More is left from an earlier motion, or the jump from it.
        excess_m = min(ahead_m - _DEAD_BAND_M, 2 * lead_m / self._smoothing)
        self._ahead *= (_DEAD_BAND_M + (1 - self._smoothing) * excess_m) / ahead_m
        return self._smoothing * excess_m

    def _offset(self, q: Array, jacobian: Array) -> Array:
        """The part of the way to the posture that does not move the tool: the weighted null-space projection."""
        if self._preferred is None:
            self._preferred = q
        offset: Array = self._preferred - q
        mobility = jacobian / self._weights
        gram = mobility @ jacobian.T + _SINGULAR_M_PER_RAD**2 * np.eye(6)
        return offset - mobility.T @ np.linalg.solve(gram, jacobian @ offset)

    def _step_weights(self, q: Array, travel_m: float) -> Array:
        """Near a straight wrist, six joints hold the exact orientation only by half a turn of the forearm.

        So the roll is slowed there, and the tool lags by a few degrees. A seventh joint makes this needless.
        """
        if not self._wrist or len(q) > 6:
            return self._weights
        roll, bend = self._wrist
        straightness = max(1 - (q[bend] / _STRAIGHT_WRIST_RAD) ** 2, 0.0) ** 3
        weights = self._weights.copy()
        weights[roll] += straightness / (travel_m / _ROLL_DAMPING_M + 1 / _LARGEST_WEIGHT)
        return weights
