"""The quality rules for episodes in the joint layout."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from act_dataset.finding import Finding
from act_dataset.gripper import is_open
from act_dataset.layouts.common import CONTROL_SEQ
from act_dataset.layouts.joint import ACTION, ACTION_NS, CONTROL_NS, FEEDBACK_NS, QPOS, cameras_of
from act_dataset.quality import figures
from act_dataset.quality.figures import Columns, steps
from act_dataset.quality.rules import EpisodeRules, above_limit, below_limit, not_finite
from act_dataset.robots import Robot


class JointRules(EpisodeRules):
    """For the joint layout, whose clock is the control cycle."""

    clock = CONTROL_NS

    def __init__(self, robot: Robot, attributes: Mapping[str, Any]) -> None:
        self._joint_count = len(robot.arm_dims)
        super().__init__(attributes, self._joint_count)
        self._cameras = cameras_of(robot)
        self._binary_gripper = robot.binary_gripper
        self._stride = int(attributes["stride"])

    def summary(self, columns: Columns) -> dict[str, float | int]:
        return figures.summary(columns, self._cameras)

    def ends_closed(self, columns: Columns) -> bool:
        return not (self._rollout or is_open(columns[ACTION][-1, -1], columns[QPOS][-1, -1]))

    def _episode_findings(self, columns: Columns) -> Iterator[Finding]:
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
            yield from self._joint_findings(name, values[:, :-1])
            gripper = values[:, -1]
            between = (gripper != 0) & (gripper != 1)
            if self._binary_gripper and between.any():
                yield Finding(
                    "gripper_not_binary", f"{name}[{self._joint_count}] is {gripper[between][0]:g}, need 0 or 1"
                )

    def _cycle_findings(self, columns: Columns) -> Iterator[Finding]:
        control_ns, action_ns, sequence = columns[CONTROL_NS], columns[ACTION_NS], columns[CONTROL_SEQ]
        if (jumped := steps(sequence) != self._stride).any():
            before, after = sequence[jumped.argmax() :][:2]
            yield Finding("control_sample_lost", f"cycle {after} follows {before}, need a step of {self._stride}")
        gaps_ns = steps(control_ns)
        yield from above_limit(
            "sample_gap", "samples apart by", gaps_ns.max(initial=0) / 1e6, self._limits.max_sample_gap_ms
        )
        feedback_ages_ns = control_ns - columns[FEEDBACK_NS]
        yield from above_limit(
            "feedback_stale", "joint feedback", feedback_ages_ns.max() / 1e6, self._limits.max_feedback_age_ms
        )
        wrong = np.where(columns["debug/control/command_sent"], action_ns < control_ns, action_ns != -1)
        wrong |= feedback_ages_ns < 0
        wrong[:-1] |= (gaps_ns <= 0) | (action_ns[:-1] > control_ns[1:])
        if wrong.any():
            yield Finding("cycle_mismatch", f"cycle {sequence[wrong.argmax()]} holds a time that is not its own")

    def _frame_findings(self, columns: Columns) -> Iterator[Finding]:
        for camera in self._cameras:
            ages_ms, numbers = figures.frame_ages_ms(columns, camera), columns[camera.frame_number]
            if (back := numbers[1:] < numbers[:-1]).any():
                before, after = numbers[back.argmax() :][:2]
                yield Finding("camera_restarted", f"{camera.name} frame {after} follows {before}")
            if ages_ms.min() < 0:
                yield Finding(
                    "camera_frame_not_causal", f"{camera.name} {-ages_ms.min():g} ms after its cycle, limit 0"
                )
            yield from above_limit("camera_frame_stale", camera.name, ages_ms.max(), self._limits.max_frame_age_ms)
        skew_ms = figures.camera_skews_ms(columns, self._cameras).max()
        yield from above_limit("camera_skew", "cameras apart by", skew_ms, self._limits.max_camera_skew_ms)

    def _rate_findings(self, columns: Columns) -> Iterator[Finding]:
        limits = self._limits
        yield from below_limit(
            "sample_rate_low", "samples", figures.sample_rate_hz(columns), limits.min_sample_rate_hz, "Hz"
        )
        for camera in self._cameras:
            measured = figures.camera_figures(columns, camera)
            yield from below_limit("camera_slow", camera.name, measured.fps, limits.min_camera_fps, "fps")
            for reason, ratio, limit in (
                ("camera_frame_loss", measured.frame_loss_ratio, limits.max_frame_loss_ratio),
                ("camera_repeat_skip", measured.repeat_skip_ratio, limits.max_repeat_skip_ratio),
            ):
                if ratio > limit:
                    yield Finding(reason, f"{camera.name} {ratio:.2%}, limit {limit * 100:g}%")
