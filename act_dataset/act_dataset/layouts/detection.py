"""Finds a file's layout and robot: from its own description, or else from the datasets that it holds."""

import enum
import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import h5py
import numpy as np

from act_dataset.finding import DataError
from act_dataset.layouts import cartesian, joint
from act_dataset.layouts.table import Column
from act_dataset.robots import ALOHA, CR5, RM75, Robot, stored

IMAGES = "observations/images"
ANY_FLOAT = "float"


class LayoutKind(enum.Enum):
    JOINT = enum.auto()
    CARTESIAN = enum.auto()
    FOREIGN = enum.auto()
    """From another recorder, so without the /debug datasets."""


@dataclass(frozen=True)
class FileLayout:
    kind: LayoutKind
    robot: Robot
    columns: tuple[Column, ...]
    state: tuple[str, ...]
    """The columns that, side by side, make the state."""
    action: tuple[str, ...]
    images: Mapping[str, str]
    """Each camera's dataset."""
    clock: tuple[str, float] | None = None
    """The column of sample times, and its ticks per second."""
    rate_attribute: str = "sample_rate_hz"
    color_order: str = "RGB"
    """For a file that does not say."""
    required_attributes: tuple[str, ...] = ()


def layout_of(file: h5py.File, attributes: Mapping[str, Any]) -> FileLayout:
    if stored.ATTRIBUTE in attributes:
        robot = stored.from_json(str(attributes[stored.ATTRIBUTE]))
        if robot.cartesian:
            return _cartesian_layout(robot, np.size(attributes.get("joint_lower_limits", ())))
        return _joint_layout(robot)
    if "actions" in file or cartesian.POSE in file:
        if attributes.get("action_alignment") == cartesian.ALIGNMENT:
            return _cartesian_layout(CR5, joint_count=6)
        return _foreign_cartesian_layout(CR5)
    if "debug" in file or "episode_status" in attributes:
        return _joint_layout(RM75)
    return _foreign_joint_layout(ALOHA, file)


@functools.lru_cache(maxsize=16)
def _joint_layout(robot: Robot) -> FileLayout:
    cameras = joint.cameras_of(robot)
    return FileLayout(
        LayoutKind.JOINT,
        robot,
        joint.columns_of(robot),
        state=(joint.QPOS,),
        action=(joint.ACTION,),
        images={camera.name: camera.image for camera in cameras},
        clock=(joint.CONTROL_NS, 1e9),
        required_attributes=(
            *("format_version", "sim", "task_name", "prompt", "arm", "sample_rate_hz", "stride", "action_alignment"),
            *("color_order", "episode_status", "interrupted", "joint_names"),
            *("joint_lower_limits", "joint_upper_limits"),
            *(camera.serial_attribute for camera in cameras),
        ),
    )


def _cartesian_layout(robot: Robot, joint_count: int) -> FileLayout:
    return replace(
        _foreign_cartesian_layout(robot),
        kind=LayoutKind.CARTESIAN,
        columns=cartesian.columns_of(robot, joint_count),
        color_order="RGB",
        required_attributes=(
            *("format_version", "sim", "prompt", "sample_rate_hz", "episode_status"),
            *("joint_lower_limits", "joint_upper_limits"),
        ),
    )


def _foreign_cartesian_layout(robot: Robot) -> FileLayout:
    return FileLayout(
        LayoutKind.FOREIGN,
        robot,
        (
            *(Column(path, ANY_FLOAT, (6,)) for path in (cartesian.POSE, cartesian.POSE_TARGET)),
            *(Column(path, ANY_FLOAT, (1,)) for path in (cartesian.GRIPPER, cartesian.GRIPPER_TARGET)),
            Column(cartesian.TIMESTAMP, "float64"),
        ),
        state=(cartesian.POSE, cartesian.GRIPPER),
        action=(cartesian.POSE_TARGET, cartesian.GRIPPER_TARGET),
        images={cartesian.camera_of(robot): cartesian.COLOR},
        clock=(cartesian.TIMESTAMP, 1),
        rate_attribute="camera_frequency_hz",
        color_order="BGR",
    )


def _foreign_joint_layout(robot: Robot, file: h5py.File) -> FileLayout:
    if "action" not in file or not isinstance(group := file.get(IMAGES), h5py.Group):
        raise DataError("bad_layout", f"not an episode: need /{IMAGES}, and /action or /actions")
    if not (images := {name: f"{IMAGES}/{name}" for name in sorted(group) if "depth" not in name}):
        raise DataError("bad_layout", f"no camera in /{IMAGES}")
    columns = tuple(Column(path, ANY_FLOAT, (robot.width,)) for path in (joint.QPOS, joint.ACTION))
    return FileLayout(LayoutKind.FOREIGN, robot, columns, state=(joint.QPOS,), action=(joint.ACTION,), images=images)
