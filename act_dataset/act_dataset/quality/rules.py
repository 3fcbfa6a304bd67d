"""The quality rules, for the live recorder and for files alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import Finding
from act_dataset.gripper import is_open
from act_dataset.layouts.act_layout import (
    ACTION,
    ACTION_NS,
    CAMERAS,
    CONTROL_NS,
    CONTROL_SEQ,
    FEEDBACK_NS,
    JOINT_COUNT,
    QPOS,
)
from act_dataset.quality import figures
from act_dataset.quality.figures import Columns, steps
from act_dataset.quality.limits import QualityLimits

# An encoder resting on a limit reads a little to either side of it.
JOINT_TOLERANCE_RAD = 1e-3

TIMING_REASONS = frozenset(
    (
        *("camera_frame_stale", "camera_skew", "camera_frame_loss", "camera_repeat_skip", "camera_slow"),
        *("control_sample_lost", "sample_gap", "sample_rate_low", "feedback_stale", "gripper_stale"),
    )
)
"""Flaws that leave every stored value and time true. A person may accept a complete take that has no other."""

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


class TakeRules(ABC):
    """The rules for one episode, made from its root attributes. These are the ones that every layout shares."""

    clock: str
    """The column of sample times, in ns."""
    joint_count: int

    def __init__(self, attributes: Mapping[str, Any]) -> None:
        self._limits = QualityLimits.from_attributes(attributes)
        self._lower = np.asarray(attributes["joint_lower_limits"], float).reshape(self.joint_count)
        self._upper = np.asarray(attributes["joint_upper_limits"], float).reshape(self.joint_count)
        rate_hz = float(attributes["sample_rate_hz"])
        # A policy that fails is worth keeping, however soon and with whatever in its fingers.
        self._rollout = bool(attributes.get("rollout"))
        self.min_samples = 2 if self._rollout else max(round(self._limits.min_duration_s * rate_hz), 2)
        self.max_samples = round(self._limits.max_duration_s * rate_hz)

    def findings(self, columns: Columns) -> Iterator[Finding]:
        """All that is wrong with a finished take."""
        count = len(columns[self.clock])
        if count:
            yield from self.sample_findings(columns)
        if count < self.min_samples:
            yield Finding("too_short", f"{count} samples, need {self.min_samples}")
            return
        if too_long := self.too_long(count, figures.span_s(columns[self.clock])):
            yield too_long
        yield from self._take_findings(columns)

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
    def _take_findings(self, columns: Columns) -> Iterator[Finding]: ...

    def _joint_findings(self, name: str, joints: NDArray[Any]) -> Iterator[Finding]:
        outside = (joints < self._lower - JOINT_TOLERANCE_RAD) | (joints > self._upper + JOINT_TOLERANCE_RAD)
        if outside.any():
            row, index = np.argwhere(outside)[0]
            bounds = f"{self._lower[index]:.3f} to {self._upper[index]:.3f}"
            yield Finding("joint_out_of_limits", f"{name}[{index}] {joints[row, index]:.3f} rad, limits {bounds}")


class Rules(TakeRules):
    """For the ACT layout, whose clock is the control cycle."""

    clock = CONTROL_NS
    joint_count = JOINT_COUNT

    def __init__(self, attributes: Mapping[str, Any]) -> None:
        super().__init__(attributes)
        self._stride = int(attributes["stride"])

    def summary(self, columns: Columns) -> dict[str, float | int]:
        return figures.summary(columns)

    def ends_closed(self, columns: Columns) -> bool:
        return not (self._rollout or is_open(columns[ACTION][-1, JOINT_COUNT], columns[QPOS][-1, JOINT_COUNT]))

    def _take_findings(self, columns: Columns) -> Iterator[Finding]:
        yield from self._rate_findings(columns)
        if self.ends_closed(columns):
            yield Finding("gripper_not_open", "not confirmed open at the end; open it before pressing B")

    def _row_findings(self, columns: Columns) -> Iterator[Finding]:
        yield from self._value_findings(columns)
        yield from self._cycle_findings(columns)
        yield from self._frame_findings(columns)

    def _value_findings(self, columns: Columns) -> Iterator[Finding]:
        for name, values in (("qpos", columns[QPOS]), ("action", columns[ACTION])):
            if broken := list(not_finite(name, values)):
                yield from broken
                continue
            yield from self._joint_findings(name, values[:, :JOINT_COUNT])
            gripper = values[:, JOINT_COUNT]
            if (between := (gripper != 0) & (gripper != 1)).any():
                yield Finding("gripper_not_binary", f"{name}[{JOINT_COUNT}] is {gripper[between][0]:g}, need 0 or 1")

    def _cycle_findings(self, columns: Columns) -> Iterator[Finding]:
        control_ns, action_ns, sequence = columns[CONTROL_NS], columns[ACTION_NS], columns[CONTROL_SEQ]
        if (jumped := steps(sequence) != self._stride).any():
            before, after = sequence[jumped.argmax() :][:2]
            yield Finding("control_sample_lost", f"cycle {after} follows {before}, need a step of {self._stride}")
        gaps_ns = steps(control_ns)
        yield from over("sample_gap", "samples apart by", gaps_ns.max(initial=0) / 1e6, self._limits.max_sample_gap_ms)
        feedback_ages_ns = control_ns - columns[FEEDBACK_NS]
        yield from over(
            "feedback_stale", "joint feedback", feedback_ages_ns.max() / 1e6, self._limits.max_feedback_age_ms
        )
        wrong = np.where(columns["debug/control/command_sent"], action_ns < control_ns, action_ns != -1)
        wrong |= feedback_ages_ns < 0
        wrong[:-1] |= (gaps_ns <= 0) | (action_ns[:-1] > control_ns[1:])
        if wrong.any():
            yield Finding("cycle_mismatch", f"cycle {sequence[wrong.argmax()]} holds a time that is not its own")

    def _frame_findings(self, columns: Columns) -> Iterator[Finding]:
        for camera in CAMERAS:
            ages_ms, numbers = figures.frame_ages_ms(columns, camera), columns[camera.frame_number]
            if (back := numbers[1:] < numbers[:-1]).any():
                before, after = numbers[back.argmax() :][:2]
                yield Finding("camera_restarted", f"{camera.name} frame {after} follows {before}")
            if ages_ms.min() < 0:
                yield Finding(
                    "camera_frame_not_causal", f"{camera.name} {-ages_ms.min():g} ms after its cycle, limit 0"
                )
            yield from over("camera_frame_stale", camera.name, ages_ms.max(), self._limits.max_frame_age_ms)
        skew_ms = figures.camera_skews_ms(columns).max()
        yield from over("camera_skew", "cameras apart by", skew_ms, self._limits.max_camera_skew_ms)

    def _rate_findings(self, columns: Columns) -> Iterator[Finding]:
        limits = self._limits
        yield from under("sample_rate_low", "samples", figures.sample_rate_hz(columns), limits.min_sample_rate_hz, "Hz")
        for camera in CAMERAS:
            measured = figures.camera_figures(columns, camera)
            yield from under("camera_slow", camera.name, measured.fps, limits.min_camera_fps, "fps")
            for reason, ratio, limit in (
                ("camera_frame_loss", measured.frame_loss_ratio, limits.max_frame_loss_ratio),
                ("camera_repeat_skip", measured.repeat_skip_ratio, limits.max_repeat_skip_ratio),
            ):
                if ratio > limit:
                    yield Finding(reason, f"{camera.name} {ratio:.2%}, limit {limit * 100:g}%")


def not_finite(name: str, values: NDArray[Any]) -> Iterator[Finding]:
    if not (finite := np.isfinite(values)).all():
        row, index = np.argwhere(~finite)[0]
        yield Finding("not_finite", f"{name}[{index}] is {values[row, index]}")


# Figures are rounded away from their limit, so that none reads "50 ms, limit 50".
def over(reason: str, thing: str, value_ms: float, limit_ms: float) -> Iterator[Finding]:
    if value_ms > limit_ms:
        yield Finding(reason, f"{thing} {math.ceil(value_ms)} ms, limit {limit_ms:g}")


def under(reason: str, thing: str, value: float, limit: float, unit: str) -> Iterator[Finding]:
    if value < limit:
        yield Finding(reason, f"{thing} {math.floor(value * 10) / 10:g} {unit}, need {limit:g}")
