"""Where an episode ends: at the later of Grip's last release and the gripper's confirmed opening."""

import math

from act_lifecycle.interfaces.control_sample import ControlSample
from act_recorder_lifecycle.episode.samples import is_driven

_OPENING_STEP = 0.01  # of the travel; less is the noise of a measurement
_FINGERS_STILL_NS = 400_000_000  # longer than the fingers need to start moving, and than several readings


def _confirmed_opening(sample: ControlSample) -> float:
    """The smaller of the target and the measured opening. While it holds something, the target is the smaller."""
    return 0.0 if sample.gripper_pending else float(min(sample.gripper_target, sample.gripper_state))


class TrimPoint:
    """Finds how many rows to keep. Call `note_cycle` for each cycle, and `note_row` when its row is stored."""

    def __init__(self) -> None:
        self.count = 0
        """The rows to keep."""
        self._ended_ns = math.inf
        self._was_driven = False
        self._opening = 0.0
        self._latest: ControlSample | None = None
        self._level = 0.0
        self._rose_ns = 0

    def note_cycle(self, sample: ControlSample) -> None:
        level = sample.gripper_target + sample.gripper_state
        if level > self._level + _OPENING_STEP:
            self._level, self._rose_ns = level, sample.control_monotonic_ns
        self._level = min(self._level, level)
        self._latest = sample

    def end(self) -> None:
        """Driving after the latest cycle adds no rows, but an opening still does."""
        if self._latest is not None:
            self._ended_ns = self._latest.control_monotonic_ns

    def note_row(self, sample: ControlSample, count: int) -> bool:
        """Returns whether the episode now reaches to this row, the `count`-th."""
        driven = is_driven(sample) and sample.control_monotonic_ns <= self._ended_ns
        opening = _confirmed_opening(sample)
        # A gripper that is closed, or closed and opened again, in the last wait is no part of the pick.
        kept = driven or self._was_driven or opening > self._opening + _OPENING_STEP
        if kept:
            self.count, self._opening = count, opening
        self._was_driven = driven
        return kept

    @property
    def awaits_opening(self) -> bool:
        """Whether the gripper is opening, or has opened, further than the kept rows show."""
        sample = self._latest
        if sample is None or sample.gripper_target <= self._opening + _OPENING_STEP:
            return False
        if sample.gripper_pending or _confirmed_opening(sample) > self._opening + _OPENING_STEP:
            return True
        # Fingers that are measured go on moving after their command is acknowledged.
        return bool(sample.control_monotonic_ns - self._rose_ns < _FINGERS_STILL_NS)
