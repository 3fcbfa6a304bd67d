"""The quality rules for takes whose clock is the image."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import Finding
from act_dataset.layouts import cr5_layout as cr5
from act_dataset.quality.figures import Columns, span_s, steps
from act_dataset.quality.rules import TakeRules, not_finite, over, under

_VALUES = (cr5.POSE, cr5.POSE_TARGET, cr5.GRIPPER, cr5.GRIPPER_TARGET, cr5.JOINTS, cr5.JOINTS_TARGET)


class Cr5Rules(TakeRules):
    clock = cr5.IMAGE_NS
    joint_count = cr5.JOINT_COUNT

    def summary(self, columns: Columns) -> dict[str, float | int]:
        times_ns = columns[self.clock]
        if len(times_ns) < 2:
            return {}
        return {
            "duration_s": span_s(times_ns),
            "measured_sample_rate_hz": _fps(columns),
            "max_sample_gap_ms": int(steps(times_ns).max()) / 1e6,
            "target_clamped_count": int(columns["debug/control/target_clamped"].sum()),
            f"{cr5.CAMERA}_frame_loss_ratio": _frame_loss_ratio(columns),
            **{f"max_{signal.name}_age_ms": float(ages_ms(columns, signal).max()) for signal in cr5.SIGNALS},
        }

    def _row_findings(self, columns: Columns) -> Iterator[Finding]:
        limits, times_ns, numbers = self._limits, columns[self.clock], columns[cr5.FRAME_NUMBER]
        for path in _VALUES:
            yield from not_finite(path, columns[path])
        for path in (cr5.JOINTS, cr5.JOINTS_TARGET):
            yield from self._joint_findings(path, columns[path])
        if (back := steps(numbers) < 0).any():
            before, after = numbers[back.argmax() :][:2]
            yield Finding("camera_restarted", f"{cr5.CAMERA} frame {after} follows {before}")

        wrong = np.append(False, steps(times_ns) <= 0)
        for signal in cr5.SIGNALS:
            after_ns = columns[signal.after_ns]
            wrong |= (columns[signal.before_ns] > times_ns) | ((after_ns != -1) & (after_ns < times_ns))
        if wrong.any():
            yield Finding("cycle_mismatch", f"frame {numbers[wrong.argmax()]} is not between its readings")

        gap_ms = steps(times_ns).max(initial=0) / 1e6
        yield from over("sample_gap", "frames apart by", gap_ms, limits.max_sample_gap_ms)
        for signal, reason, limit_ms in (
            (cr5.FEEDBACK, "feedback_stale", limits.max_feedback_age_ms),
            (cr5.TARGET, "control_sample_lost", limits.max_feedback_age_ms),
            (cr5.OPENING, "gripper_stale", limits.max_gripper_age_ms),
        ):
            yield from over(reason, f"nearest {signal.name} reading", ages_ms(columns, signal).max(), limit_ms)

    def _take_findings(self, columns: Columns) -> Iterator[Finding]:
        limits = self._limits
        if (ratio := _frame_loss_ratio(columns)) > limits.max_frame_loss_ratio:
            yield Finding(
                "camera_frame_loss", f"{cr5.CAMERA} {ratio:.2%}, limit {limits.max_frame_loss_ratio * 100:g}%"
            )
        yield from under("camera_slow", cr5.CAMERA, _fps(columns), limits.min_camera_fps, "fps")
        yield from under("sample_rate_low", "samples", _fps(columns), limits.min_sample_rate_hz, "Hz")


def ages_ms(columns: Columns, signal: cr5.Signal) -> NDArray[np.float64]:
    """How far each image is from the nearer of the readings that its row was made from."""
    times_ns, after_ns = columns[cr5.IMAGE_NS], columns[signal.after_ns]
    since_ns = times_ns - columns[signal.before_ns]
    return np.asarray(np.where(after_ns == -1, since_ns, np.minimum(since_ns, after_ns - times_ns)) / 1e6)


def _fps(columns: Columns) -> float:
    times_ns = columns[cr5.IMAGE_NS]
    return (len(times_ns) - 1) / max(span_s(times_ns), 1e-9)


def _frame_loss_ratio(columns: Columns) -> float:
    numbered = steps(columns[cr5.FRAME_NUMBER])
    return max(int(numbered.sum()) - len(numbered), 0) / max(int(numbered.sum()), 1)
