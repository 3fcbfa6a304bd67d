"""Healthy episodes made straight from numbers, for tests of act_dataset."""

import numpy as np

from act_dataset.layouts import joint
from act_dataset.layouts.common import CONTROL_SEQ
from act_dataset.robots import RM75
from act_dataset.storage.writer import EpisodeWriter

SIZE = (12, 16)
CAMERAS = joint.cameras_of(RM75)
LAYOUT = joint.joint_layout(RM75, {camera.name: SIZE for camera in CAMERAS})
ATTRIBUTES = {
    **joint.FIXED_ATTRIBUTES,
    "format_version": 1,
    "sim": False,
    "task_name": "tomato_pick",
    "prompt": "Pick the tomato.",
    "arm": "right_rm75",
    "sample_rate_hz": 30,
    "stride": 3,
    "joint_names": [*(f"joint{n}" for n in range(1, 8)), "gripper"],
    "joint_lower_limits": np.full(7, -3.0),
    "joint_upper_limits": np.full(7, 3.0),
    "camera_high_serial": "1",
    "camera_right_wrist_serial": "2",
}


def healthy_rows(count):
    rows, index = LAYOUT.empty_rows(count), np.arange(count)
    control_ns = 10**12 + index * 33_333_333
    rows[CONTROL_SEQ] = 7 + 3 * index
    rows[joint.CONTROL_NS] = control_ns
    rows[joint.FEEDBACK_NS] = control_ns - 2_000_000
    rows[joint.ACTION_NS] = control_ns + 500_000
    for path in (joint.QPOS, joint.ACTION):
        rows[path] = index[:, None] * 1e-4
        rows[path][:, 7] = 1
    for flag in ("action_valid", "command_sent", "teleop_active"):
        rows[f"debug/control/{flag}"] = 1
    for camera in CAMERAS:
        rows[camera.host_ns] = control_ns - 10_000_000
        rows[camera.frame_number] = 100 + index
        rows[camera.received_count] = 1 + index
    return rows


def images_of(index):
    return [np.full((*SIZE, 3), (index + camera) % 256, np.uint8) for camera in range(2)]


def start_episode(folder, count, **attributes):
    writer = EpisodeWriter(folder, LAYOUT, ATTRIBUTES | attributes, max_backlog=max(count, 1), reserve_bytes=0)
    for index, row in enumerate(healthy_rows(count)):
        writer.append(row, images_of(index))
    return writer


def write_episode(folder, count=60, finding=None, **attributes):
    writer = start_episode(folder, count, **attributes)
    writer.finish(count, {}, finding)
    return writer.outcome.result(30)
