"""Control samples and frames, in the terms of the ACT layout."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from act_camera_lifecycle.driver import CameraInfo
from act_dataset import act_layout as act
from act_dataset.finding import DataError
from act_dataset.layout import Image, Layout
from act_recorder_lifecycle.alignment import Aligned
from act_recorder_lifecycle.samples import Sample
from act_recorder_lifecycle.settings import RecorderSettings

Cameras = Mapping[str, CameraInfo]


def layout_for(cameras: Cameras) -> Layout:
    return act.act_layout({name: (info.height, info.width) for name, info in cameras.items()})


def sample_rate_hz(sample: Sample, stride: int) -> float:
    """The nominal rate, as an int when it is whole."""
    rate_hz: float = round(1 / (sample.control_period_s * stride), 3)
    return int(rate_hz) if rate_hz.is_integer() else rate_hz


def is_simulated(sample: Sample, cameras: Cameras) -> bool:
    return sample.simulated or any(info.simulated for info in cameras.values())


def root_attributes(settings: RecorderSettings, sample: Sample, cameras: Cameras) -> dict[str, Any]:
    """Those that are known before the take starts."""
    return {
        **act.FIXED_ATTRIBUTES,
        **settings.limits.to_attributes(),
        **{camera.serial_attribute: cameras[camera.name].serial for camera in act.CAMERAS},
        "sim": is_simulated(sample, cameras),
        "task_name": settings.task_name,
        "prompt": settings.prompt,
        "sample_rate_hz": sample_rate_hz(sample, settings.stride),
        "stride": settings.stride,
        "arm": sample.arm,
        "joint_names": [*sample.joint_names, "gripper"],
        "joint_lower_limits": np.array(sample.joint_lower_limits),
        "joint_upper_limits": np.array(sample.joint_upper_limits),
        "max_joint_speed": sample.max_joint_speed,
        "max_tcp_speed": sample.max_tcp_speed,
        "workspace_min": np.array(sample.workspace_min),
        "workspace_max": np.array(sample.workspace_max),
    }


def require_joint_count(sample: Sample, *fields: str) -> None:
    for field in fields:
        if (count := len(getattr(sample, field))) != act.JOINT_COUNT:
            raise DataError("bad_shape", f"{field} has {count} joints, need {act.JOINT_COUNT}")


def row_and_images(aligned: Aligned, layout: Layout) -> tuple[tuple[Any, ...], list[Image]]:
    """One sample in the layout's order. Raises DataError if it does not fit."""
    sample = aligned.sample
    require_joint_count(sample, "q_actual", "q_target", "q_qp_raw")
    values = _control_values(sample)
    images, arrivals_ns = [], []
    for camera, column in zip(act.CAMERAS, layout.images, strict=True):
        frame = aligned.frames[camera.name]
        if frame is None:
            raise DataError(
                "camera_frame_missing", f"{camera.name} holds no frame from before cycle {sample.control_seq}"
            )
        if frame.image.shape != column.shape or frame.image.dtype != column.dtype:
            got = f"{frame.image.dtype} {frame.image.shape}"
            raise DataError("image_format", f"{camera.name} gave {got}, need {column.dtype} {column.shape}")
        images.append(np.ascontiguousarray(frame.image))
        arrivals_ns.append(frame.host_ns)
        values[camera.host_ns] = frame.host_ns
        values[camera.hardware_ms] = frame.hardware_ms
        values[camera.age_ms] = (sample.control_monotonic_ns - frame.host_ns) / 1e6
        values[camera.frame_number] = frame.number
        values[camera.received_count] = frame.received_count
    values[act.SKEW_MS] = (max(arrivals_ns) - min(arrivals_ns)) / 1e6
    return tuple(values[column.path] for column in layout.columns), images


def _control_values(sample: Sample) -> dict[str, Any]:
    buttons = (sample.right_grip, sample.right_trigger, sample.right_primary, sample.right_secondary)
    return {
        act.QPOS: (*sample.q_actual, sample.gripper_state),
        act.ACTION: (*sample.q_target, sample.gripper_target),
        act.CONTROL_NS: sample.control_monotonic_ns,
        act.FEEDBACK_NS: sample.feedback_monotonic_ns,
        act.ACTION_NS: sample.action_monotonic_ns,
        act.CONTROL_SEQ: sample.control_seq,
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
        "debug/tcp/current_pose": _pose(sample.tcp_current),
        "debug/tcp/raw_target_pose": _pose(sample.tcp_raw_target),
        "debug/tcp/final_target_pose": _pose(sample.tcp_final_target),
        "debug/tcp/command_velocity": sample.tcp_command_velocity,
        "debug/pico/right_pose": _pose(sample.right_pose),
        "debug/pico/right_inputs": (*buttons, *sample.right_axis),
        "debug/pico/left_secondary": sample.left_secondary,
        "debug/gripper/target_open": sample.gripper_target == 1,
        "debug/gripper/state_open": sample.gripper_state == 1,
        "debug/gripper/command_pending": sample.gripper_pending,
        "debug/gripper/command_failed": sample.gripper_failed,
    }


def _pose(pose: Any) -> tuple[float, ...]:
    position, orientation = pose.position, pose.orientation
    return position.x, position.y, position.z, orientation.x, orientation.y, orientation.z, orientation.w
