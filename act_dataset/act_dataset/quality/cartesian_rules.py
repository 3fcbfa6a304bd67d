"""The quality rules for episodes in the Cartesian layout, whose clock is the image."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import Finding
from act_dataset.layouts import cartesian
from act_dataset.quality.figures import Columns, span_s, steps
from act_dataset.quality.rules import EpisodeRules, above_limit, below_limit, not_finite
from act_dataset.robots import Robot

_VALUES = (
    cartesian.POSE,
    cartesian.POSE_TARGET,
    cartesian.GRIPPER,
    cartesian.GRIPPER_TARGET,
    cartesian.JOINTS,
    cartesian.JOINTS_TARGET,
)


class CartesianRules(EpisodeRules):
    clock = cartesian.IMAGE_NS

    def __init__(self, robot: Robot, attributes: Mapping[str, Any]) -> None:
        super().__init__(attributes, np.size(attributes["joint_lower_limits"]))
        self._camera = cartesian.camera_of(robot)
        self._frame_number = cartesian.frame_number_column(robot)

    def summary(self, columns: Columns) -> dict[str, float | int]:
        times_ns = columns[self.clock]
        if len(times_ns) < 2:
            return {}
        return {
            "duration_s": span_s(times_ns),
            "measured_sample_rate_hz": _fps(columns),
            "max_sample_gap_ms": int(steps(times_ns).max()) / 1e6,
            "target_clamped_count": int(columns["debug/control/target_clamped"].sum()),
            f"{self._camera}_frame_loss_ratio": _frame_loss_ratio(columns[self._frame_number]),
            **{f"max_{signal.name}_age_ms": float(ages_ms(columns, signal).max()) for signal in cartesian.SIGNALS},
        }

    def _row_findings(self, columns: Columns) -> Iterator[Finding]:
        limits, times_ns, numbers = self._limits, columns[self.clock], columns[self._frame_number]
        for path in _VALUES:
            yield from not_finite(path, columns[path])
        for path in (cartesian.JOINTS, cartesian.JOINTS_TARGET):
            yield from self._joint_findings(path, columns[path])
        if (back := steps(numbers) < 0).any():
            before, after = numbers[back.argmax() :][:2]
            yield Finding("camera_restarted", f"{self._camera} frame {after} follows {before}")

        wrong = np.append(False, steps(times_ns) <= 0)
        for signal in cartesian.SIGNALS:
            after_ns = columns[signal.after_ns]
            wrong |= (columns[signal.before_ns] > times_ns) | ((after_ns != -1) & (after_ns < times_ns))
        if wrong.any():
            yield Finding("cycle_mismatch", f"frame {numbers[wrong.argmax()]} is not between its readings")

        gap_ms = steps(times_ns).max(initial=0) / 1e6
        yield from above_limit("sample_gap", "frames apart by", gap_ms, limits.max_sample_gap_ms)
        for signal, reason, limit_ms in (
            (cartesian.FEEDBACK, "feedback_stale", limits.max_feedback_age_ms),
            (cartesian.TARGET, "control_sample_lost", limits.max_feedback_age_ms),
            (cartesian.OPENING, "gripper_stale", limits.max_gripper_age_ms),
        ):
            yield from above_limit(reason, f"nearest {signal.name} reading", ages_ms(columns, signal).max(), limit_ms)

    def _episode_findings(self, columns: Columns) -> Iterator[Finding]:
        limits = self._limits
        if (ratio := _frame_loss_ratio(columns[self._frame_number])) > limits.max_frame_loss_ratio:
            yield Finding(
                "camera_frame_loss", f"{self._camera} {ratio:.2%}, limit {limits.max_frame_loss_ratio * 100:g}%"
            )
        yield from below_limit("camera_slow", self._camera, _fps(columns), limits.min_camera_fps, "fps")
        yield from below_limit("sample_rate_low", "samples", _fps(columns), limits.min_sample_rate_hz, "Hz")


def ages_ms(columns: Columns, signal: cartesian.Signal) -> NDArray[np.float64]:
    """How far each image is from the nearer of the readings that its row was made from."""
    times_ns, after_ns = columns[cartesian.IMAGE_NS], columns[signal.after_ns]
    since_ns = times_ns - columns[signal.before_ns]
    return np.asarray(np.where(after_ns == -1, since_ns, np.minimum(since_ns, after_ns - times_ns)) / 1e6)


def _fps(columns: Columns) -> float:
    times_ns = columns[cartesian.IMAGE_NS]
    return (len(times_ns) - 1) / max(span_s(times_ns), 1e-9)


def _frame_loss_ratio(frame_numbers: NDArray[Any]) -> float:
    numbered = steps(frame_numbers)
    return max(int(numbered.sum()) - len(numbered), 0) / max(int(numbered.sum()), 1)
