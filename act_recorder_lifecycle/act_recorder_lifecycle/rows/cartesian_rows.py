"""Frames and interpolated readings, in the terms of the Cartesian layout."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from act_dataset.finding import DataError
from act_dataset.layouts import cartesian
from act_dataset.layouts.common import CONTROL_FLAGS, CONTROL_SEQ
from act_dataset.layouts.table import Column, Layout
from act_dataset.quality.cartesian_rules import CartesianRules
from act_dataset.samples import state_row
from act_dataset.storage.names import COUNT_ATTRIBUTE
from act_recorder_lifecycle.rows.alignment import Aligned
from act_recorder_lifecycle.rows.interpolation import JOINTS, POSE, InterpolatedAlignment, frames_between
from act_recorder_lifecycle.rows.scheme import Scheme, exposure_of


class CartesianScheme(Scheme):
    rate_remedy = "raise the camera's fps or lower min_sample_rate_hz"

    @property
    def rate_hz(self) -> float:
        return self._cameras[self._camera].fps

    @property
    def rate_source(self) -> str:
        return f"camera {self._camera}"

    @property
    def _camera(self) -> str:
        return cartesian.camera_of(self.robot)

    def rules(self, attributes: Mapping[str, Any]) -> CartesianRules:
        return CartesianRules(self.robot, attributes)

    def alignment(self) -> InterpolatedAlignment:
        return InterpolatedAlignment(self._camera, self._feeds[self._camera].frames, len(self._sample.joint_names))

    def _layout(self) -> Layout:
        info = self._cameras[self._camera]
        images = [Column(cartesian.COLOR, "uint8", (info.height, info.width, 3))]
        recent = frames_between(self._feeds[self._camera].frames, 0, self._sample.control_monotonic_ns)
        if any(frame.depth is not None for frame in recent):
            images.append(Column(cartesian.DEPTH, "uint16", (info.height, info.width)))
        constants = {}
        if lens := info.intrinsics:
            constants[cartesian.INTRINSICS] = np.array(
                [[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]], np.float32
            )
            constants[cartesian.DISTORTION] = np.array(
                (*lens.distortion, *[0] * (8 - len(lens.distortion))), np.float32
            )
        columns = cartesian.columns_of(self.robot, len(self._sample.joint_names)) + cartesian.EXPOSURE_COLUMNS
        return Layout(columns, tuple(images), constants)

    def _own_attributes(self) -> dict[str, Any]:
        return {
            **cartesian.FIXED_ATTRIBUTES,
            COUNT_ATTRIBUTE: 0,
            "camera_frequency_hz": self.rate_hz,
            "robot_frequency_hz": round(1 / self._sample.control_period_s, 3),
            "joint_names": list(self._sample.joint_names),
        }

    def _values(self, aligned: Aligned) -> dict[str, Any]:
        sample, frame = aligned.sample, aligned.frames[self._camera]
        assert frame is not None  # it is the clock
        values: dict[str, Any] = {}
        values[cartesian.EXPOSED_NS], values[cartesian.TIME_SOURCE] = exposure_of(frame)
        interpolated = []
        for signal in cartesian.SIGNALS:
            if (reading := aligned.readings[signal.name]) is None:
                raise DataError("feedback_stale", f"no {signal.name} reading from before frame {frame.number}")
            values[signal.before_ns], values[signal.after_ns] = reading.before_ns, reading.after_ns
            interpolated.append(reading.values)
        measured, target, opening = interpolated
        measured_joints, target_joints = measured[JOINTS], target[JOINTS][:-1]
        state = state_row(self.robot, measured_joints, measured[POSE], opening[0])
        action = state_row(self.robot, target_joints, target[POSE], target[-1])
        return values | {
            cartesian.COLOR: frame.image,
            # A depth camera also uses zero for "unknown".
            cartesian.DEPTH: np.broadcast_to(np.uint16(0), frame.image.shape[:2])
            if frame.depth is None
            else frame.depth,
            cartesian.POSE: state[:-1],
            cartesian.POSE_TARGET: action[:-1],
            cartesian.GRIPPER: state[-1:],
            cartesian.GRIPPER_TARGET: action[-1:],
            cartesian.TIMESTAMP: self._unix_time_s(frame.host_ns),
            cartesian.IMAGE_NS: frame.host_ns,
            cartesian.HARDWARE_MS: frame.hardware_ms,
            cartesian.frame_number_column(self.robot): frame.number,
            cartesian.JOINTS: measured_joints,
            cartesian.JOINTS_TARGET: target_joints,
            CONTROL_SEQ: sample.control_seq,
            **{f"debug/control/{flag}": getattr(sample, flag) for flag in CONTROL_FLAGS.split()},
            "debug/gripper/command_failed": sample.gripper_failed,
        }

    def _unix_time_s(self, monotonic_ns: int) -> float:
        """The clock offset is fixed for the whole episode, so a change of the system date has no effect on it."""
        stamp = self._sample.header.stamp
        return float(stamp.sec + (stamp.nanosec + monotonic_ns - self._sample.control_monotonic_ns) / 1e9)
