"""The actions of an export: the targets that were sent, or the states that the arm reached a given time later."""

import numpy as np
from numpy.typing import NDArray

from act_dataset.evaluation.tracking import MAX_LAG_S, interpolate
from act_dataset.finding import DataError
from act_dataset.reader import Episode

MAX_SHIFT_MS = round(1e3 * MAX_LAG_S)


def require_shift(shift_ms: int) -> None:
    if not 0 <= shift_ms <= MAX_SHIFT_MS:
        raise DataError(
            "bad_shift",
            f"--action-shift-ms is {shift_ms}, need 0 to {MAX_SHIFT_MS}; "
            "give the arm's lag, which `act-data check --deep` prints",
        )


def shifted_actions(episode: Episode, shift_ms: int) -> NDArray[np.float32]:
    """For each sample, the arm's measured state `shift_ms` later. With 0, the actions as recorded.

    The gripper keeps its target: its measured opening stops at the object, and that as a target would not grip.
    The last samples keep their targets too, because the episode ends before the arm has answered them.
    """
    actions = episode.action.copy()
    if shift_ms:
        times_s, arm = episode.sample_times_s, list(episode.robot.arm_dims)
        later_s = times_s + shift_ms / 1e3
        later_s = later_s[later_s <= times_s[-1] + 1e-6]
        actions[: len(later_s), arm] = interpolate(later_s, times_s, episode.state[:, arm].astype(float))
    return actions
