"""Frames and interpolated readings, in the terms of the Cartesian layout."""

from typing import Any

import numpy as np

from act_dataset.finding import DataError
from act_dataset.layouts import cr5_layout as cr5
from act_dataset.layouts.act_layout import CONTROL_SEQ
from act_dataset.layouts.table import Column, Layout
from act_dataset.poses import mm_and_degrees
from act_dataset.quality.cartesian_rules import Cr5Rules
from act_dataset.robots import CR5
from act_dataset.storage.names import COUNT_ATTRIBUTE
from act_recorder_lifecycle.rows.alignment import Aligned
from act_recorder_lifecycle.rows.interpolation import JOINTS, POSE, InterpolatedAlignment, frames_between
from act_recorder_lifecycle.rows.scheme import Scheme


class Cr5Scheme(Scheme):
    rules = Cr5Rules
    camera_names = (cr5.CAMERA,)
    rate_remedy = "raise the camera's fps or lower min_sample_rate_hz"

    @property
    def rate_hz(self) -> float:
        return self._cameras[cr5.CAMERA].fps

    @property
    def rate_source(self) -> str:
        return f"camera {cr5.CAMERA}"

    def alignment(self) -> InterpolatedAlignment:
        return InterpolatedAlignment(self._feeds[cr5.CAMERA].frames)

    def _layout(self) -> Layout:
        info = self._cameras[cr5.CAMERA]
        images = [Column(cr5.COLOR, "uint8", (info.height, info.width, 3))]
        recent = frames_between(self._feeds[cr5.CAMERA].frames, 0, self._sample.control_monotonic_ns)
        if any(frame.depth is not None for frame in recent):
            images.append(Column(cr5.DEPTH, "uint16", (info.height, info.width)))
        constants = {}
        if lens := info.intrinsics:
            constants[cr5.INTRINSICS] = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]], np.float32)
            constants[cr5.DISTORTION] = np.array((*lens.distortion, *[0] * (8 - len(lens.distortion))), np.float32)
        return Layout(cr5.COLUMNS, tuple(images), constants)

    def _own_attributes(self) -> dict[str, Any]:
        return {
            **cr5.FIXED_ATTRIBUTES,
            COUNT_ATTRIBUTE: 0,
            "camera_frequency_hz": self.rate_hz,
            "robot_frequency_hz": round(1 / self._sample.control_period_s, 3),
            "camera_top_serial": self._cameras[cr5.CAMERA].serial,
            "joint_names": list(self._sample.joint_names),
        }

    def _values(self, aligned: Aligned) -> dict[str, Any]:
        sample, frame = aligned.sample, aligned.frames[cr5.CAMERA]
        assert frame is not None  # it is the clock
        values: dict[str, Any] = {}
        interpolated = []
        for signal in cr5.SIGNALS:
            if (reading := aligned.readings[signal.name]) is None:
                raise DataError("feedback_stale", f"no {signal.name} reading from before frame {frame.number}")
            values[signal.before_ns], values[signal.after_ns] = reading.before_ns, reading.after_ns
            interpolated.append(reading.values)
        measured, target, opening = interpolated
        return values | {
            cr5.COLOR: frame.image,
            # Zero is the depth camera's own word for "unknown".
            cr5.DEPTH: np.broadcast_to(np.uint16(0), frame.image.shape[:2]) if frame.depth is None else frame.depth,
            cr5.POSE: mm_and_degrees(measured[POSE]),
            cr5.POSE_TARGET: mm_and_degrees(target[POSE]),
            cr5.GRIPPER: opening * CR5.gripper_open,
            cr5.GRIPPER_TARGET: target[-1:] * CR5.gripper_open,
            cr5.TIMESTAMP: self._unix_time_s(frame.host_ns),
            cr5.IMAGE_NS: frame.host_ns,
            cr5.HARDWARE_MS: frame.hardware_ms,
            cr5.FRAME_NUMBER: frame.number,
            cr5.JOINTS: measured[JOINTS],
            cr5.JOINTS_TARGET: target[JOINTS],
            CONTROL_SEQ: sample.control_seq,
            **{f"debug/control/{flag}": getattr(sample, flag) for flag in cr5.CONTROL_FLAGS.split()},
            "debug/gripper/command_failed": sample.gripper_failed,
        }

    def _unix_time_s(self, monotonic_ns: int) -> float:
        """One sample ties the clocks together for the whole take, so setting the date cannot bend it."""
        stamp = self._sample.header.stamp
        return float(stamp.sec + (stamp.nanosec + monotonic_ns - self._sample.control_monotonic_ns) / 1e9)
