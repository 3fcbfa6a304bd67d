"""Control samples and frames, in the terms of the joint layout."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from act_dataset.finding import DataError
from act_dataset.gripper import is_open
from act_dataset.layouts import joint
from act_dataset.layouts.common import CONTROL_SEQ
from act_dataset.layouts.table import Layout
from act_dataset.poses import pose_values
from act_dataset.quality.joint_rules import JointRules
from act_dataset.robots import Robot
from act_dataset.samples import measured_state, state_row
from act_lifecycle.interfaces.control_sample import ControlSample
from act_recorder_lifecycle.episode.samples import require_joint_count
from act_recorder_lifecycle.rows.alignment import Aligned, CausalAlignment
from act_recorder_lifecycle.rows.scheme import Scheme, exposure_of


class JointScheme(Scheme):
    rate_remedy = "lower stride or min_sample_rate_hz"

    @property
    def rate_hz(self) -> float:
        period_s = self._sample.control_period_s * self._settings.stride
        rate_hz: float = round(1 / period_s, 3) if period_s > 0 else 0.0
        return int(rate_hz) if rate_hz.is_integer() else rate_hz

    @property
    def rate_source(self) -> str:
        return f"stride {self._settings.stride}"

    @cached_property
    def _camera_columns(self) -> tuple[joint.Camera, ...]:
        return joint.cameras_of(self.robot)

    def rules(self, attributes: Mapping[str, Any]) -> JointRules:
        return JointRules(self.robot, attributes)

    def alignment(self) -> CausalAlignment:
        return CausalAlignment(self._settings.stride, {name: feed.frames for name, feed in self._feeds.items()})

    def _layout(self) -> Layout:
        return joint.joint_layout(self.robot, {name: (info.height, info.width) for name, info in self._cameras.items()})

    def _own_attributes(self) -> dict[str, Any]:
        return {
            **joint.FIXED_ATTRIBUTES,
            "stride": self._settings.stride,
            "joint_names": list(self.robot.state_names),
        }

    def _values(self, aligned: Aligned) -> dict[str, Any]:
        sample = aligned.sample
        require_joint_count(sample, len(self.robot.arm_dims), "q_actual", "q_target", "q_qp_raw")
        values = _control_values(self.robot, sample)
        for camera in self._camera_columns:
            frame = aligned.frames[camera.name]
            if frame is None:
                raise DataError(
                    "camera_frame_missing", f"{camera.name} holds no frame from before cycle {sample.control_seq}"
                )
            values[camera.image] = frame.image
            values[camera.host_ns] = frame.host_ns
            values[camera.hardware_ms] = frame.hardware_ms
            values[camera.age_ms] = (sample.control_monotonic_ns - frame.host_ns) / 1e6
            values[camera.frame_number] = frame.number
            values[camera.received_count] = frame.received_count
            values[camera.exposed_ns], values[camera.time_source] = exposure_of(frame)
        arrivals_ns = [values[camera.host_ns] for camera in self._camera_columns]
        values[joint.SKEW_MS] = (max(arrivals_ns) - min(arrivals_ns)) / 1e6
        return values


def _control_values(robot: Robot, sample: ControlSample) -> dict[str, Any]:
    tool_target = pose_values(sample.tcp_final_target)
    buttons = (sample.right_grip, sample.right_trigger, sample.right_primary, sample.right_secondary)
    return {
        joint.QPOS: measured_state(robot, sample),
        joint.ACTION: state_row(robot, sample.q_target, tool_target, sample.gripper_target),
        joint.CONTROL_NS: sample.control_monotonic_ns,
        joint.FEEDBACK_NS: sample.feedback_monotonic_ns,
        joint.ACTION_NS: sample.action_monotonic_ns,
        CONTROL_SEQ: sample.control_seq,
        "debug/control/source": sample.source,
        "debug/control/teleop_active": sample.teleop_active,
        "debug/control/action_valid": sample.action_valid,
        "debug/control/command_sent": sample.command_sent,
        "debug/control/target_clamped": sample.target_clamped,
        "debug/control/control_fault": sample.control_fault,
        "debug/qp/raw_target": tuple(sample.q_qp_raw),
        "debug/qp/attempted": sample.qp_attempted,
        "debug/qp/success": sample.qp_success,
        "debug/qp/duration_ms": sample.qp_duration_s * 1e3,
        joint.TOOL_POSE: pose_values(sample.tcp_current),
        "debug/tcp/raw_target_pose": pose_values(sample.tcp_raw_target),
        joint.TOOL_TARGET: tool_target,
        "debug/tcp/command_velocity": sample.tcp_command_velocity,
        "debug/pico/right_pose": pose_values(sample.right_pose),
        "debug/pico/right_inputs": (*buttons, *sample.right_axis),
        "debug/pico/left_secondary": sample.left_secondary,
        "debug/gripper/target_open": is_open(sample.gripper_target, sample.gripper_target),
        "debug/gripper/state_open": is_open(sample.gripper_state, sample.gripper_state),
        "debug/gripper/command_pending": sample.gripper_pending,
        "debug/gripper/command_failed": sample.gripper_failed,
    }
