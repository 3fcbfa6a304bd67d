"""The limiter's rules for the whole arm: which steps are allowed, and how a target slides along an obstacle.

Targets keep each gap at SLIDE_M, and no step may close one. That difference is room for the curve of the way to a
target. A pair that starts too near has both limits lowered to where it is, and they follow it as it moves away.
"""

from collections.abc import Iterator, Sequence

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
_LEAST_GRADIENT_M = 1e-4  # per radian; the joints cannot change a gap with less


class Avoidance:
    def __init__(self, settings: TeleopSettings) -> None:
        self.model = model = CollisionModel(settings)
        self.contact = ""
        """The part and the obstacle that hold the arm back in this cycle, in words. Empty if none do."""
        self._lead_rad = np.zeros(model.levers_m.shape[1])  # from the plan to the last goal
        self._at = self._next = model.measure(self._lead_rad)
        self._q: Array | None = None  # the point of the plan that the fields below belong to
        self._gaps_m = self._at.gaps_m  # at least
        self._rows: NDArray[np.intp] = np.zeros(0, np.intp)
        self._constraints: StepConstraints | None = None
        self._placed_q: Array | None = self._at.q  # not measured yet: an arm at rest is placed in every cycle
        self._lowered = False
        self._targets_m = self._least_m = np.full(len(model.pair_names), -np.inf)
        self._row_targets_m = self._row_least_m = self._targets_m[model.pair]

    def place(self, q: Array) -> None:
        """The arm is at rest at `q`, which need not follow from the last command."""
        self._placed_q, self._q, self.contact = q, None, ""

    def follow(self, command: Array) -> None:
        """Call with each command that is sent."""
        if self._lowered and self._placed_q is None:
            gaps_m = self.model.by_pair(self.model.measure(command).gaps_m)
            self._set_limits(_raised(self._targets_m, gaps_m), self._least_m, gaps_m)

    def constraints(self, q: Array) -> StepConstraints | None:
        """For the QP's step from the plan `q`: the gaps that are near. None if none is."""
        self._move_to(q)
        return self._constraints

    def slide(self, q: Array, goal: Array) -> Array:
        """The goal nearest to `goal` that leads into no obstacle. `goal` itself if it leads into none."""
        if not np.isfinite(goal).all():
            return goal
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

    def allows(self, q: Array, planned: Array, commands: Sequence[Array], rest: Array) -> bool:
        """Whether the plan may go from `q` to `planned` and then straight to `rest`, with `commands` beside it."""
        self._move_to(q)
        model, least_m = self.model, self._row_least_m
        furthest_rad = np.abs(np.array([planned, rest, *commands]) - q).max(axis=0)
        if (self._gaps_m - least_m - model.levers_m @ furthest_rad).min(initial=np.inf) >= 0:
            return True
        if self._at.q is q:  # a gap that the padding let shrink must not trap the arm
            least_m = np.minimum(least_m, model.by_pair(self._gaps_m)[model.pair] - _ROUNDING_M)
        self._next = model.measure(planned)
        spare_m = self._next.gaps_m - least_m
        for gaps_m in self._doubtful(planned, commands, rest, least_m) if spare_m.min() >= 0 else ():
            if (spare_m := gaps_m - least_m).min() < 0:
                break
        if spare_m.min() >= 0:
            return True
        self.contact = self.contact or self._words(int(spare_m.argmin()), "is at")
        return False

    def obstacle_on(self, start: Array, end: Array) -> str:
        """What the straight line in joint space meets, in words. Empty if the limiter will allow all of it."""
        model = self.model
        most_change_m = model.levers_m @ np.abs(end - start)
        gaps_m = model.measure(start).gaps_m
        targets_m, done = self._targets_at_rest(model.by_pair(gaps_m)), 0.0
        while True:
            before_m = model.by_pair(gaps_m)
            targets_m = _raised(targets_m, before_m)
            # Stricter than `allows`, which measures other points of the line.
            least_m = np.minimum(targets_m - SLIDE_M / 2, before_m - _ROUNDING_M)[model.pair]
            if (further := _next_to_measure(done, gaps_m - least_m, most_change_m)) is None:
                return ""
            gaps_m, done = model.measure(start + further * (end - start)).gaps_m, further
            if (gaps_m < least_m).any():
                return self._words(int((gaps_m - least_m).argmin()), "would come too near")

    def too_near(self, q: Array) -> str:
        """What is within its margin in this pose, in words. Empty if nothing is."""
        gaps_m = self.model.measure(q).gaps_m
        return self._words(int(gaps_m.argmin()), "is too near") if gaps_m.min(initial=0) < 0 else ""

    def _doubtful(self, planned: Array, commands: Sequence[Array], rest: Array, least_m: Array) -> Iterator[Array]:
        """The gaps at each command, and along the line to `rest`, wherever those at `planned` do not vouch for them."""
        model, done = self.model, 0.0
        spare_m = self._next.gaps_m - least_m
        for command in commands:
            if (spare_m < model.levers_m @ np.abs(command - planned)).any():
                yield model.measure(command).gaps_m
        most_change_m = model.levers_m @ np.abs(rest - planned)
        while (further := _next_to_measure(done, spare_m, most_change_m)) is not None:
            yield (gaps_m := model.measure(planned + further * (rest - planned)).gaps_m)
            spare_m, done = gaps_m - least_m, further

    def _move_to(self, q: Array) -> None:
        """Measures only if a gap may be small enough to matter; otherwise the last measurement bounds them all."""
        if q is self._q:
            return
        model, self._q, self._constraints = self.model, q, None
        if self._placed_q is not None:
            self._next, self._placed_q = model.measure(self._placed_q), None
            gaps_m = model.by_pair(self._next.gaps_m)
            self._set_limits(self._targets_at_rest(gaps_m), np.full_like(gaps_m, -np.inf), gaps_m)
        if self._next.q is q:
            self._at = self._next
        reach_m = model.levers_m @ (1.5 * self._lead_rad + _LEAST_LEAD_RAD)
        if self._at.q is not q:
            self._gaps_m = self._at.gaps_m - model.levers_m @ np.abs(q - self._at.q)
            if (self._gaps_m - reach_m).min(initial=np.inf) > SLIDE_M:
                return
            self._at = model.measure(q)
        self._gaps_m = self._at.gaps_m
        spare_m = self._gaps_m - self._row_targets_m
        rows = np.flatnonzero(spare_m < reach_m)
        if len(rows) > _MOST_CONSTRAINTS:
            rows = np.sort(rows[np.argpartition(spare_m[rows], _MOST_CONSTRAINTS)[:_MOST_CONSTRAINTS]])
        if len(rows):
            gradients = model.gradients(self._at, rows)
            movable = np.abs(gradients).max(axis=1) > _LEAST_GRADIENT_M
            if movable.any():
                self._rows = rows[movable]
                self._constraints = StepConstraints(gradients[movable], np.minimum(-spare_m[self._rows], 0))

    def _targets_at_rest(self, gaps_m: Array) -> Array:
        return _raised(np.where(gaps_m < self._targets_m - _MOST_SAG_M, -np.inf, self._targets_m), gaps_m)

    def _set_limits(self, targets_m: Array, least_m: Array, gaps_m: Array) -> None:
        self._targets_m = targets_m
        self._least_m = np.maximum(least_m, np.minimum(targets_m - SLIDE_M, gaps_m - _ROUNDING_M))
        self._row_targets_m, self._row_least_m = targets_m[self.model.pair], self._least_m[self.model.pair]
        self._lowered = bool(self._least_m.min(initial=0) < 0)

    def _words(self, row: int, verb: str) -> str:
        part, other = self.model.pair_names[self.model.pair[row]]
        return f"{part} {verb} {other}"


def _raised(targets_m: Array, gaps_m: Array) -> Array:
    """Each pair's target follows its gap up, and is the ordinary one once the gap is open."""
    raised_m: Array = np.maximum(targets_m, np.where(gaps_m < 0, gaps_m, SLIDE_M))
    return raised_m


def _next_to_measure(done: float, spare_m: Array, most_change_m: Array) -> float | None:
    """The next fraction of a line at which a gap could be too small. None if the rest of the line is clear."""
    at_risk = spare_m < most_change_m * (1 - done)
    if done >= 1 or not at_risk.any():
        return None
    return min(done + float((np.maximum(spare_m[at_risk], PATH_SPACING_M) / most_change_m[at_risk]).min()), 1.0)
