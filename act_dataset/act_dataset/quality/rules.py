"""The quality rules, for the live recorder and for files alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import Finding
from act_dataset.quality import figures
from act_dataset.quality.figures import Columns
from act_dataset.quality.limits import QualityLimits

# An encoder resting on a limit reads a little to either side of it.
JOINT_TOLERANCE_RAD = 1e-3

TIMING_REASONS = frozenset(
    (
        *("camera_frame_stale", "camera_skew", "camera_frame_loss", "camera_repeat_skip", "camera_slow"),
        *("control_sample_lost", "sample_gap", "sample_rate_low", "feedback_stale", "gripper_stale"),
    )
)
"""Flaws that leave every stored value and time true. A person may accept a complete episode that has no other."""

ACCEPTABLE_REASONS = TIMING_REASONS | {
    *("too_long", "initial_pose_command_during_episode", "not_a_demonstration", "teleop_restarted", "samples_absent"),
    *("control_fault", "action_send_failed", "gripper_failed", "gripper_timeout", "deactivated", "interrupted"),
    *("camera_inactive", "camera_gone", "camera_silent", "camera_restarted"),
    *("disk_full", "write_backlog", "file_conflict"),
}
"""The `reject_reason` of a `complete` episode that a person may accept. Those beyond timing came after its last row.

The rows themselves must still break no rule outside TIMING_REASONS.
"""

SEND_FAILED = Finding("action_send_failed", "a joint target did not reach the arm")
GRIPPER_FAILED = Finding("gripper_failed", "a gripper command failed")
_FAILURE_FLAGS = (
    ("debug/control/action_valid", 0, SEND_FAILED),
    ("debug/control/control_fault", 1, Finding("control_fault", "the arm reported a fault")),
    ("debug/gripper/command_failed", 1, GRIPPER_FAILED),
)


class EpisodeRules(ABC):
    """The rules for one episode, made from its root attributes. These are the ones that every layout shares."""

    clock: str
    """The column of sample times, in ns."""

    def __init__(self, attributes: Mapping[str, Any], joint_count: int) -> None:
        self._limits = QualityLimits.from_attributes(attributes)
        self._lower = np.asarray(attributes["joint_lower_limits"], float).reshape(joint_count)
        self._upper = np.asarray(attributes["joint_upper_limits"], float).reshape(joint_count)
        rate_hz = float(attributes["sample_rate_hz"])
        # A policy that fails is worth keeping, however soon and with whatever in its fingers.
        self._rollout = bool(attributes.get("rollout"))
        self.min_samples = 2 if self._rollout else max(round(self._limits.min_duration_s * rate_hz), 2)
        self.max_samples = round(self._limits.max_duration_s * rate_hz)

    def findings(self, columns: Columns) -> Iterator[Finding]:
        """All that is wrong with a finished episode."""
        count = len(columns[self.clock])
        if count:
            yield from self.sample_findings(columns)
        if count < self.min_samples:
            yield Finding("too_short", f"{count} samples, need {self.min_samples}")
            return
        if too_long := self.too_long(count, figures.span_s(columns[self.clock])):
            yield too_long
        yield from self._episode_findings(columns)

    def too_long(self, count: int, span_s: float) -> Finding | None:
        if count <= self.max_samples and span_s < self._limits.max_duration_s:
            return None
        return Finding(
            "too_long",
            f"{count} samples in {span_s:.1f} s, limit {self.max_samples} in {self._limits.max_duration_s:g}",
        )

    def sample_findings(self, columns: Columns) -> Iterator[Finding]:
        """The rules that one sample and its predecessor can break. Give any run of one sample or more."""
        for path, bad, finding in _FAILURE_FLAGS:
            if (columns[path] == bad).any():
                yield finding
        yield from self._row_findings(columns)

    def ends_closed(self, columns: Columns) -> bool:
        """Whether the last row lacks an opening that this layout demands."""
        return False

    @abstractmethod
    def summary(self, columns: Columns) -> dict[str, float | int]:
        """The figures that are stored as root attributes."""

    @abstractmethod
    def _row_findings(self, columns: Columns) -> Iterator[Finding]: ...

    @abstractmethod
    def _episode_findings(self, columns: Columns) -> Iterator[Finding]: ...

    def _joint_findings(self, name: str, joints: NDArray[Any]) -> Iterator[Finding]:
        outside = (joints < self._lower - JOINT_TOLERANCE_RAD) | (joints > self._upper + JOINT_TOLERANCE_RAD)
        if outside.any():
            row, index = np.argwhere(outside)[0]
            bounds = f"{self._lower[index]:.3f} to {self._upper[index]:.3f}"
            yield Finding("joint_out_of_limits", f"{name}[{index}] {joints[row, index]:.3f} rad, limits {bounds}")


def not_finite(name: str, values: NDArray[Any]) -> Iterator[Finding]:
    if not (finite := np.isfinite(values)).all():
        row, index = np.argwhere(~finite)[0]
        yield Finding("not_finite", f"{name}[{index}] is {values[row, index]}")


# Figures are rounded away from their limit, so that none reads "50 ms, limit 50".
def above_limit(reason: str, thing: str, value_ms: float, limit_ms: float) -> Iterator[Finding]:
    if value_ms > limit_ms:
        yield Finding(reason, f"{thing} {math.ceil(value_ms)} ms, limit {limit_ms:g}")


def below_limit(reason: str, thing: str, value: float, limit: float, unit: str) -> Iterator[Finding]:
    if value < limit:
        yield Finding(reason, f"{thing} {math.floor(value * 10) / 10:g} {unit}, need {limit:g}")
