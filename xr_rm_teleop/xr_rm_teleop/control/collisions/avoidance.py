"""The limiter's rules for the whole arm: which steps are allowed, and how a target slides along an obstacle.

Targets keep each gap at SLIDE_M, and no step may close one. That difference is room for the curve of the way to a
target. A pair that starts too near has both limits lowered to where it is, and they follow it as it moves away.
"""

import numpy as np
from numpy.typing import NDArray

from xr_rm_teleop.control.collisions.model import PATH_SPACING_M, CollisionModel
from xr_rm_teleop.control.geometry import Array, largest
from xr_rm_teleop.control.kinematics import StepConstraints
from xr_rm_teleop.control.qp import least_squares
from xr_rm_teleop.settings import TeleopSettings

SLIDE_M = 0.002
# After a fault the arm starts where it is. Up to this much too near, that is sag or noise: the limits stay and the
# arm is eased back, or each fault would take it further in. More than this means that a person moved it.
_MOST_SAG_M = 0.012
_EASE_FROM_M, _EASE_M = 0.0005, 0.001
_LONGEST_LEAD_RAD = 0.15  # the constraints are linear, so they are applied to no longer a step
_LEAST_LEAD_RAD = 0.005
_MOST_CONSTRAINTS = 20
_TOUCHING_M = 0.005
_ROUNDING_M = 1e-9


class Avoidance:
    def __init__(self, settings: TeleopSettings) -> None:
        self.model = model = CollisionModel(settings)
        self.contact = ""
        """The part and the obstacle that hold the arm back in this cycle, in words. Empty if none do."""
        self._lead_rad = np.zeros(model.levers_m.shape[1])  # from the command to the last goal
        self._at = self._next = model.measure(self._lead_rad)
        self._q: Array | None = None  # the command that the fields below belong to
        self._gaps_m = self._at.gaps_m  # at least
        self._rows: NDArray[np.intp] = np.zeros(0, np.intp)
        self._constraints: StepConstraints | None = None
        self._placed = True
        self._set_targets(np.full(len(model.pair_names), -np.inf))

    def place(self) -> None:
        """The next command does not follow from the last."""
        self._placed, self._q, self.contact = True, None, ""

    def constraints(self, q: Array) -> StepConstraints | None:
        """For the QP's step from the command `q`: the gaps that are near. None if none is."""
        self._move_to(q)
        return self._constraints

    def slide(self, q: Array, goal: Array) -> Array:
        """The goal nearest to `goal` that leads into no obstacle. `goal` itself if it leads into none."""
        self._move_to(q)
        step = goal - q
        step *= _LONGEST_LEAD_RAD / max(largest(step), _LONGEST_LEAD_RAD)
        self._lead_rad = np.abs(step)
        if self._constraints is None:
            return goal
        gradients, bounds_m = self._constraints
        short_m = self._row_targets_m[self._rows] - self._gaps_m[self._rows]
        eased_m = np.maximum(bounds_m, np.where(short_m > _EASE_FROM_M, np.minimum(short_m, _EASE_M), -np.inf))
        if (gradients @ step - eased_m).min() < -1e-6:
            identity = np.eye(len(q))
            allowed = least_squares(identity, step, gradients, eased_m)
            if allowed is None or largest(allowed) > 2 * _LONGEST_LEAD_RAD:  # wedged between two obstacles
                allowed = least_squares(identity, step, gradients, bounds_m)
            step = np.zeros_like(q) if allowed is None else allowed
            goal = q + step
        pressed = (gradients @ step - eased_m < 1e-5) & (short_m > -_TOUCHING_M)
        if pressed.any():
            self.contact = self._words(self._rows[pressed.argmax()], "is at")
        return goal

    def allows(self, q: Array, command: Array, rest: Array) -> bool:
        """Whether the arm may go from the command `q` to `command`, and then in a straight line to `rest`."""
        self._move_to(q)
        model, least_m = self.model, self._least_m
        if self._at.q is q:  # a gap that is too small already may stay so
            least_m = np.minimum(least_m, model.by_pair(self._gaps_m)[model.pair] - _ROUNDING_M)
        spare_m = self._gaps_m - least_m
        if (spare_m - model.levers_m @ (np.abs(command - q) + np.abs(rest - command))).min() >= 0:
            return True
        self._next = model.measure(command)
        spare_m, done = self._next.gaps_m - least_m, 0.0
        most_change_m = model.levers_m @ np.abs(rest - command)
        while spare_m.min() >= 0:
            if (further := _next_to_measure(done, spare_m, most_change_m)) is None:
                return True
            spare_m, done = model.measure(command + further * (rest - command)).gaps_m - least_m, further
        self.contact = self.contact or self._words(int(spare_m.argmin()), "is at")
        return False

    def obstacle_on(self, start: Array, end: Array) -> str:
        """What the straight line in joint space meets, in words. Empty if the limiter will allow all of it."""
        model = self.model
        most_change_m = model.levers_m @ np.abs(end - start)
        gaps_m = model.measure(start).gaps_m
        targets_m, done = self._targets_from(model.by_pair(gaps_m)), 0.0
        while True:
            before_m = model.by_pair(gaps_m)
            targets_m = _raised(targets_m, before_m)
            # Stricter than `allows`, which measures other points of the line.
            least_m = np.minimum(targets_m - SLIDE_M / 2, before_m - _ROUNDING_M)[model.pair]
            spare_m = np.where(targets_m[model.pair] < 0, 0.0, gaps_m - least_m)
            if (further := _next_to_measure(done, spare_m, most_change_m)) is None:
                return ""
            gaps_m, done = model.measure(start + further * (end - start)).gaps_m, further
            if (gaps_m < least_m).any():
                return self._words(int((gaps_m - least_m).argmin()), "would come too near")

    def too_near(self, q: Array) -> str:
        """What is within its margin in this pose, in words. Empty if nothing is."""
        gaps_m = self.model.measure(q).gaps_m
        return self._words(int(gaps_m.argmin()), "is too near") if gaps_m.min() < 0 else ""

    def _move_to(self, q: Array) -> None:
        """Measures only if a gap may be small enough to matter; otherwise the last measurement bounds them all."""
        if q is self._q:
            return
        model, self._q, self._constraints = self.model, q, None
        if self._next.q is q:
            self._at = self._next
        reach_m = model.levers_m @ (1.5 * self._lead_rad + _LEAST_LEAD_RAD)
        self._gaps_m = self._at.gaps_m - model.levers_m @ np.abs(q - self._at.q)
        if not (self._placed or self._lowered) and (self._gaps_m - reach_m).min() > SLIDE_M:
            return
        if self._at.q is not q:
            self._at = model.measure(q)
        self._gaps_m = self._at.gaps_m
        if self._placed or self._lowered:
            self._set_targets(self._targets_from(model.by_pair(self._gaps_m)))
            self._placed = False
        spare_m = self._gaps_m - self._row_targets_m
        rows = np.flatnonzero(spare_m < reach_m)
        if len(rows) > _MOST_CONSTRAINTS:
            rows = np.sort(rows[np.argpartition(spare_m[rows], _MOST_CONSTRAINTS)[:_MOST_CONSTRAINTS]])
        if len(rows):
            self._rows = rows
            self._constraints = StepConstraints(model.gradients(self._at, rows), np.minimum(-spare_m[rows], 0))

    def _targets_from(self, gaps_m: Array) -> Array:
        moved = self._placed & (gaps_m < self._targets_m - _MOST_SAG_M)
        return _raised(np.where(moved, -np.inf, self._targets_m), gaps_m)

    def _set_targets(self, targets_m: Array) -> None:
        self._targets_m, self._row_targets_m = targets_m, targets_m[self.model.pair]
        self._least_m = self._row_targets_m - SLIDE_M
        self._lowered = bool((targets_m < 0).any())

    def _words(self, row: int, verb: str) -> str:
        part, other = self.model.pair_names[self.model.pair[row]]
        return f"{part} {verb} {other}"


def _raised(targets_m: Array, gaps_m: Array) -> Array:
    return np.maximum(targets_m, np.where(gaps_m < 0, gaps_m, SLIDE_M))


def _next_to_measure(done: float, spare_m: Array, most_change_m: Array) -> float | None:
    """The next fraction of a line at which a gap could be too small. None if the rest of the line is clear."""
    at_risk = spare_m < most_change_m * (1 - done)
    if done >= 1 or not at_risk.any():
        return None
    return min(done + float((np.maximum(spare_m[at_risk], PATH_SPACING_M) / most_change_m[at_risk]).min()), 1.0)
