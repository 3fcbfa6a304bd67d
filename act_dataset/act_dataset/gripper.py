"""The one definition of open, closed and holding. Openings are shares of the travel: 0 is closed and 1 open.

The measured opening alone cannot tell: fingers stop where the fruit is, which for a large one is nearly open.
"""

import enum
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

OPEN_FROM = 0.9
"""A target from here up asks for an open gripper."""
CLOSED_UP_TO = 0.8
"""Well below OPEN_FROM, so that a target that wavers about one of them is no grasp."""
_SHORT_BY = 0.05  # free fingers may stop this far short of an opening
_WIDER_BY = 0.02  # and this far outside it; any further, something is between them
_NOISE = 0.005
_STOPPED_S = 0.3  # longer than the fingers need to start moving after a command


class GripperState(enum.Enum):
    """The values are the words that people see."""

    OPEN = "open"
    PARTLY_OPEN = "partly open"
    CLOSED = "closed"
    """At its target. A gripper that measures nothing is closed whether or not it holds something."""
    HOLDING = "holding"
    """The fingers have stopped wider than their target."""
    MOVING = "moving"
    STUCK = "stuck"
    """The fingers have stopped narrower than their target, or have not left the open end."""
    FAILED = "failed"
    UNKNOWN = "unknown"

    @property
    def grasping(self) -> bool:
        return self in (GripperState.CLOSED, GripperState.HOLDING)


def asks_to_open(target: ArrayLike) -> NDArray[np.bool_]:
    return np.asarray(np.greater_equal(target, OPEN_FROM))


def is_open(target: ArrayLike, measured: ArrayLike) -> NDArray[np.bool_]:
    """Told to open, and the fingers are there. For scalars or arrays; `measured` may be an acknowledgement."""
    gap = np.subtract(measured, target)
    return np.asarray(asks_to_open(target) & (gap >= -_SHORT_BY) & (gap <= _WIDER_BY))


def sample_is_open(sample: Any) -> bool:
    """`is_open` for an ActControlSample."""
    return _unconfirmed(sample) is None and bool(is_open(sample.gripper_target, sample.gripper_state))


class GripperTracker:
    """Finds the state from readings in time order. Holding and closing differ only in whether the fingers move."""

    def __init__(self) -> None:
        self.state = GripperState.UNKNOWN
        self._off_target: tuple[float, float, bool] | None = None
        """Since when the fingers have stood away from their target, where, and whether wider."""

    def update(self, now_s: float, target: float, measured: float) -> GripperState:
        gap = measured - target
        if not math.isfinite(gap):
            return self._set_state(GripperState.UNKNOWN)
        if is_open(target, measured):
            return self._set_state(GripperState.OPEN)
        if -_SHORT_BY <= gap <= _WIDER_BY:
            return self._set_state(GripperState.CLOSED if target <= CLOSED_UP_TO else GripperState.PARTLY_OPEN)
        wider = gap > 0
        if self._off_target is None or abs(measured - self._off_target[1]) > _NOISE or wider != self._off_target[2]:
            self._off_target = (now_s, measured, wider)
        if now_s - self._off_target[0] < _STOPPED_S:
            self.state = GripperState.MOVING
        else:
            self.state = GripperState.HOLDING if wider and measured < 1 - _NOISE else GripperState.STUCK
        return self.state

    def update_from(self, sample: Any) -> GripperState:
        """`update` for an ActControlSample. The time is the measurement's, so an old one shows no standstill."""
        if (state := _unconfirmed(sample)) is not None:
            return self._set_state(state)
        return self.update(sample.gripper_monotonic_ns / 1e9, sample.gripper_target, sample.gripper_state)

    def _set_state(self, state: GripperState) -> GripperState:
        self.state, self._off_target = state, None
        return state


def state_text(state: GripperState, measured: float) -> str:
    """For people. Fingers that were told to close only part of the way say how far."""
    return f"closed to {measured:.0%}" if state is GripperState.CLOSED and measured > _SHORT_BY else state.value


def gripper_states(times_s: ArrayLike, targets: ArrayLike, measured: ArrayLike) -> list[GripperState]:
    """The state in each row of an episode, for one gripper."""
    tracker = GripperTracker()
    return [tracker.update(*row) for row in np.column_stack([times_s, targets, measured]).tolist()]


def _unconfirmed(sample: Any) -> GripperState | None:
    """The state of a gripper whose target and opening cannot be compared now."""
    # One that measures is told something new in almost every cycle of a run, and its fingers show the outcome.
    if sample.gripper_pending and (sample.gripper_monotonic_ns <= 0 or not sample.gripper_initialised):
        return GripperState.MOVING
    if sample.gripper_failed:
        return GripperState.FAILED
    return None if sample.gripper_initialised else GripperState.UNKNOWN
