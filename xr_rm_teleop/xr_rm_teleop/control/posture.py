"""Which joints the QP prefers, where more than one set gives the tool's pose.

The smallest step in each cycle does not lead back to the same joints when the tool comes back. So the QP is also
drawn to the joints nearest a fixed posture, which depend on the tool's pose alone. The pull is per metre that the
target moves, not per second: with a still hand there is none.
"""

import math
from collections.abc import Sequence

import numpy as np

from xr_rm_teleop.control.geometry import Array, length

_ROLL_WEIGHT = 2.0  # of the forearm's roll, against 1 for other joints: the elbow swings so the wrist need not flip
_FAR_RAD = math.radians(45)  # a joint this far off weighs double, so that neither shoulder nor wrist turns over
_SINGULAR_M_PER_RAD = 0.003  # joint motion that moves the tool by less than this counts as not moving it

_SETTLING_M = 0.015  # of the target's travel, in which a small offset from the posture falls to 1 / e
_FASTEST_RAD_PER_M = 15.0  # at which a large offset falls
_LARGEST_SHARE = 0.5  # of the offset in one step; more could overshoot, as the step is linear

_DEAD_BAND_M = 0.005  # tremor, sway and tracking noise stay within it; as a turn, it is one degree
_STILL_M_S = 0.005  # the pull fades below this speed
_SMOOTHING_S = 0.1  # of the target's velocity, so that the pull never starts or ends abruptly
_LONGEST_LEAD_CYCLES = 10  # a target that is further ahead than this is held back by a limit

_FOREARM_ZONE_RAD, _UPPER_ARM_ZONE_RAD = math.radians(15), math.radians(20)  # of the wrist's bend
_SHOULDER_ZONE_RAD = math.radians(30)
_UPPER_ARM_DAMPING = 8.0  # as a multiple of the forearm's, at _FAR_RAD from the posture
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
        self._weights[self._wrist[:1]] = _ROLL_WEIGHT

    def preference(self, q: Array, jacobian: Array, lead_m: float, moved: Array, *, exact: bool) -> tuple[Array, Array]:
        """The weight of each joint's step, and the step to prefer.

        The target is `lead_m` from the tool, and has moved by the twist `moved` since the last cycle.
        With `exact`, the wrist is not slowed.
        """
        travel_m = self._travel_m(moved, lead_m)
        if self._preferred is None:
            self._preferred = q
        offset = self._preferred - q
        # Turning far about the base or the tool's axis is no reason to swing the elbow: those two count only so far.
        offset[[0, -1]] = _FAR_RAD * np.tanh(offset[[0, -1]] / _FAR_RAD)
        weights = self._weights * (1 + (offset / _FAR_RAD) ** 2)
        damping = 0.0 if exact else self._roll_damping(q, offset, travel_m)
        offset = _in_null_space(offset, jacobian, weights)
        # Each limit is approached smoothly, since a corner would be a step in the joints' acceleration.
        # The limiter shortens the whole step alike, so a pull in proportion to the lead is one per metre of travel.
        pull_m = lead_m * travel_m**2 / (travel_m**2 + self._still_m**2 + (lead_m / _LONGEST_LEAD_CYCLES) ** 2)
        share = pull_m / math.hypot(_SETTLING_M, length(offset) / _FASTEST_RAD_PER_M, pull_m / _LARGEST_SHARE)
        return weights + damping, share * offset

    def _travel_m(self, moved: Array, lead_m: float) -> float:
        """This cycle's travel of a point that follows the target with a dead band and a first-order lag."""
        self._ahead += moved
        if (ahead_m := length(self._ahead)) <= _DEAD_BAND_M:
            return 0.0
        # A tool that follows is at least one cycle behind. More is left from an earlier motion, or the jump from it.
        excess_m = min(ahead_m - _DEAD_BAND_M, 2 * lead_m / self._smoothing)
        self._ahead *= (_DEAD_BAND_M + (1 - self._smoothing) * excess_m) / ahead_m
        return self._smoothing * excess_m

    def _roll_damping(self, q: Array, offset: Array, travel_m: float) -> Array:
        """Extra weights near a straight wrist, where the exact orientation can need half a turn of a roll joint.

        That joint is slowed, and the tool lags by a few degrees. With six joints it is the forearm's roll.
        With seven the elbow swings instead, which fails only if the shoulder is nearly straight too.
        Then it is the upper arm's roll, once that is far from the posture.
        """
        weights = np.zeros_like(q)
        if self._wrist:
            roll, bend = self._wrist
            if len(q) <= 6:
                joint, zone_rad, scale = roll, _FOREARM_ZONE_RAD, 1.0
            else:
                joint, zone_rad = roll - 2, _UPPER_ARM_ZONE_RAD
                scale = _UPPER_ARM_DAMPING * (offset[joint] / _FAR_RAD) ** 4
                scale *= max(1 - (q[joint - 1] / _SHOULDER_ZONE_RAD) ** 2, 0.0) ** 2
            straightness = max(1 - (q[bend] / zone_rad) ** 2, 0.0) ** 3
            weights[joint] = scale * straightness / (travel_m / _ROLL_DAMPING_M + 1 / _LARGEST_WEIGHT)
        return weights


def _in_null_space(step: Array, jacobian: Array, weights: Array) -> Array:
    """The nearest step, by these weights, that does not move the tool."""
    mobility = jacobian / weights
    gram = mobility @ jacobian.T + _SINGULAR_M_PER_RAD**2 * np.eye(6)
    projected: Array = step - mobility.T @ np.linalg.solve(gram, jacobian @ step)
    return projected
