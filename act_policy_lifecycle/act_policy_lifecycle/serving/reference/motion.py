"""Episodes brought onto one timeline, and blended into the motion for a place that none of them went to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import DataError
from act_dataset.gripper import is_open
from act_dataset.robots import Robot

Rows = NDArray[np.float64]

MAX_EXTRAPOLATION_M = 0.15
"""From the nearest place that an episode went to. Further out, a blend is a guess."""
_KERNEL_LENGTH_M = 0.5
_NOISE = 1e-5


@dataclass(frozen=True)
class Motion:
    states: Rows
    actions: Rows

    def shows_open(self, robot: Robot, rows: Rows) -> NDArray[np.bool_]:
        """Whether each row would be open under this motion's widest target. An observation has no target itself."""
        dim = robot.gripper_dims[0]
        widest = self.actions[:, dim].max()
        return is_open(widest / robot.gripper_open, np.minimum(rows[..., dim], widest) / robot.gripper_open)


def gripper_events(robot: Robot, motion: Motion) -> NDArray[np.intp]:
    """The rows at which the gripper is told to close or open, and those at which it has."""
    changes = [np.flatnonzero(np.diff(motion.shows_open(robot, rows))) + 1 for rows in (motion.actions, motion.states)]
    return np.sort(np.concatenate(changes))


class Blender:
    """The motions must have equally many gripper events. Each is stretched so that those coincide."""

    def __init__(self, robot: Robot, motions: Sequence[Motion], places_m: Rows) -> None:
        self._robot, self._places_m = robot, places_m
        knots = np.array([[0, *gripper_events(robot, motion), len(motion.states) - 1] for motion in motions])
        shared = np.median(knots, axis=0).round()
        rows = [np.interp(np.arange(shared[-1] + 1), shared, own) for own in knots]
        self._states = np.array([self._resample(motion.states, at) for motion, at in zip(motions, rows, strict=True)])
        self._actions = np.array([self._resample(motion.actions, at) for motion, at in zip(motions, rows, strict=True)])
        self._inverse = np.linalg.inv(self._kernel(places_m) + _NOISE * np.eye(len(motions)))

    def motion_to(self, place_m: Rows) -> Motion:
        """Gaussian-process regression of whole motions on their places."""
        if (nearest_m := np.linalg.norm(self._places_m - place_m, axis=1).min()) > MAX_EXTRAPOLATION_M:
            raise DataError(
                "out_of_reach",
                f"the object is {nearest_m * 1000:.0f} mm from the nearest place in the episodes, "
                f"limit {MAX_EXTRAPOLATION_M * 1000:.0f}; record episodes there",
            )
        weights = self._kernel(place_m[np.newaxis])[0] @ self._inverse
        weights += (1 - weights.sum()) / len(weights)
        return Motion(self._blend(self._states, weights), self._blend(self._actions, weights))

    def _kernel(self, places_m: Rows) -> Rows:
        distances_m = np.linalg.norm(places_m[:, np.newaxis] - self._places_m, axis=-1)
        return np.asarray(np.exp(-((distances_m / _KERNEL_LENGTH_M) ** 2) / 2))

    def _resample(self, values: Rows, rows: Rows) -> Rows:
        result = np.column_stack([np.interp(rows, np.arange(len(values)), column) for column in values.T])
        result[:, self._robot.gripper_dims] = values[rows.astype(int)][:, self._robot.gripper_dims]
        return result

    def _blend(self, values: Rows, weights: Rows) -> Rows:
        result: Rows = np.einsum("k,ktd->td", weights, values)
        result[:, self._robot.gripper_dims] = np.quantile(
            values[..., self._robot.gripper_dims], 0.5, axis=0, method="lower"
        )
        return result
