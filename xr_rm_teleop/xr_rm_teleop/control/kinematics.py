"""Forward kinematics and the inverse-kinematics QP, on Placo, for any URDF with a link named tcp."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from act_lifecycle.errors import Refusal
from xr_rm_teleop.control.geometry import Array, Pose, from_rotation_vector, largest, length
from xr_rm_teleop.control.placo_library import placo
from xr_rm_teleop.control.posture import Posture
from xr_rm_teleop.control.qp import least_squares
from xr_rm_teleop.robots.joints import joint_limits_rad

_METRES_PER_RAD = 0.3  # what a rotation error weighs against a position error
_LEAST_DAMPING = 1e-4
_DAMPING_PER_METRE = 0.25
_ELBOW_BEND_RAD = math.radians(12)
_STRAIGHT_RAD = math.radians(0.5)  # an elbow this near to straight bends the usual way, whatever its sign
_CLEARANCE = math.sin(math.radians(5))
_REACH_STEPS, _REACH_STEP_M, _REACHED_M = 80, 0.04, 2e-4
_PATH_STEP_RAD = math.radians(3)  # the TCP strays under 0.4 mm from the chord of such a step


class StepConstraints(NamedTuple):
    """`gradients @ step >= bounds`, one row each, for the step in radians from the given joints to the solution."""

    gradients: Array
    bounds: Array


class Kinematics:
    """Not thread-safe: every call moves the one model."""

    def __init__(
        self,
        urdf: str,
        elbow: str | None = None,
        clearances: Callable[[Array], dict[str, float]] | None = None,
        posture: Posture | None = None,
    ) -> None:
        """`elbow` names a joint at whose zero the arm is straight, and singular.

        `clearances` is for an arm that is sent poses: its signed distance from each singularity.
        With no `posture`, each solution is the smallest step.
        """
        self._clearances = clearances
        self._robot = placo.RobotWrapper("", placo.Flags.ignore_collisions, urdf)
        limits = joint_limits_rad(urdf)
        self.joint_names = list(limits)
        self.lower, self.upper = np.array(list(limits.values())).T
        self._elbow = self.joint_names.index(elbow) if elbow else None
        self._posture = posture
        self._columns = [self._robot.get_joint_v_offset(name) for name in self.joint_names]
        self._identity = np.eye(len(limits))
        self._last_target: Pose | None = None
        self._shortfall_m = 0.0

    def forward(self, q: Array) -> Pose:
        for name, angle in zip(self.joint_names, q.tolist(), strict=True):
            self._robot.set_joint(name, angle)
        return self._tcp()

    def path(self, start: Array, end: Array) -> Iterator[Pose]:
        """The TCP along the straight line in joint space, after `start` and up to `end`."""
        return map(self.forward, _line(start, end))

    def singularity_on(self, start: Array, end: Array) -> str:
        """The one that the straight line in joint space comes too near, if any. Moving away is always allowed.

        There a pose no longer says which joints are meant, and the controller could swing to other ones.
        """
        if self._clearances is None:
            return ""
        first = self._clearances(start)
        for q in _line(start, end):
            for name, clearance in self._clearances(q).items():
                if clearance * math.copysign(1, first[name]) < min(abs(first[name]), _CLEARANCE) - 1e-9:
                    return name
        return ""

    def solve(
        self,
        q: Array,
        target: Pose,
        lower: Array,
        upper: Array,
        constraints: StepConstraints | None = None,
        *,
        exact: bool = False,
    ) -> Array | None:
        """Joints near `q`, and within the bounds, that bring the TCP to a nearby target. None if the QP fails.

        Call it once a cycle: the arm moves toward its posture by as much as the target has moved since the last call.
        `exact` holds the orientation even where that turns a nearly straight wrist fast.
        """
        error = _error_m(self.forward(q), target)
        if not np.isfinite(error).all():
            return None
        jacobian = self._robot.frame_jacobian("tcp", "local_world_aligned")[:, self._columns]
        jacobian[3:] *= _METRES_PER_RAD
        moved = _error_m(self._last_target or target, target)
        self._last_target = target
        if self._posture:
            weights, preferred = self._posture.preference(q, jacobian, length(error), moved, exact=exact)
        else:
            weights, preferred = np.ones_like(q), np.zeros_like(q)
        # A target out of reach makes an undamped arm oscillate, and constant damping bends every path.
        # So damp by how far the last solution fell short.
        damping = np.sqrt(_LEAST_DAMPING * weights + _DAMPING_PER_METRE * self._shortfall_m)

        lower, upper = self._with_elbow_bent(q, lower, upper)
        gradients, bounds = [self._identity, -self._identity], [lower - q, q - upper]
        if constraints is not None:
            gradients.append(constraints.gradients)
            bounds.append(constraints.bounds)
        step = least_squares(
            np.concatenate((jacobian, self._identity * damping)),
            np.concatenate((error, damping * preferred)),
            np.concatenate(gradients),
            np.concatenate(bounds),
        )
        if step is None:
            return None
        solution = q + step
        self._shortfall_m = (self._shortfall_m + length(_error_m(self.forward(solution), target))) / 2
        return solution

    def reach(self, q: Array, target: Pose) -> Array:
        """The joints for a pose however far, found by following the way there from `q`. Raises Refusal."""
        for _ in range(_REACH_STEPS):
            here = self.forward(q)
            shift, turn = here.displacement_to(target)
            if (distance_m := math.hypot(length(shift), length(turn) * _METRES_PER_RAD)) < _REACHED_M:
                return q
            fraction = min(_REACH_STEP_M / distance_m, 1.0)
            near = Pose(here.position + fraction * shift, from_rotation_vector(fraction * turn) @ here.rotation)
            if (solved := self.solve(q, near, self.lower, self.upper, exact=True)) is None:
                break
            q = solved
        raise Refusal(f"the pose is out of reach from here, by {distance_m * 1000:.0f} mm; drive the arm nearer first")

    def _with_elbow_bent(self, q: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        if (elbow := self._elbow) is not None:
            lower, upper = lower.copy(), upper.copy()
            if q[elbow] >= -_STRAIGHT_RAD:
                lower[elbow] = min(q[elbow], _ELBOW_BEND_RAD)
            else:
                upper[elbow] = max(q[elbow], -_ELBOW_BEND_RAD)
        return lower, upper

    def _tcp(self) -> Pose:
        self._robot.update_kinematics()
        frame = self._robot.get_T_world_frame("tcp")
        return Pose(frame[:3, 3], frame[:3, :3])


def _error_m(pose: Pose, target: Pose) -> Array:
    shift, turn = pose.displacement_to(target)
    return np.concatenate((shift, turn * _METRES_PER_RAD))


def _line(start: Array, end: Array) -> Iterator[Array]:
    count = math.ceil(largest(end - start) / _PATH_STEP_RAD)
    return (start + (end - start) * (index / count) for index in range(1, count + 1))
