"""The three layouts that the reader knows, and how a file shows which it has."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import h5py

from act_dataset.finding import DataError
from act_dataset.layouts import act_layout as act
from act_dataset.layouts import cr5_layout as cr5
from act_dataset.layouts.table import Column
from act_dataset.robots import ALOHA, CR5, RM75, Robot

IMAGES = "observations/images"
ANY_FLOAT = "float"


@dataclass(frozen=True)
class FileLayout:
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


_RM75 = FileLayout(
    RM75,
    act.COLUMNS,
    state=(act.QPOS,),
    action=(act.ACTION,),
    images={camera.name: camera.image for camera in act.CAMERAS},
    clock=(act.CONTROL_NS, 1e9),
    required_attributes=(
        *("format_version", "sim", "task_name", "prompt", "arm", "sample_rate_hz", "stride", "action_alignment"),
        *("color_order", "episode_status", "interrupted", "joint_names", "joint_lower_limits", "joint_upper_limits"),
        *(camera.serial_attribute for camera in act.CAMERAS),
    ),
)

_POSES = (cr5.POSE, cr5.POSE_TARGET)
_GRIPPERS = (cr5.GRIPPER, cr5.GRIPPER_TARGET)
_CR5 = FileLayout(
    CR5,
    (
        *(Column(path, ANY_FLOAT, (6,)) for path in _POSES),
        *(Column(path, ANY_FLOAT, (1,)) for path in _GRIPPERS),
        Column(cr5.TIMESTAMP, "float64"),
    ),
    state=(_POSES[0], _GRIPPERS[0]),
    action=(_POSES[1], _GRIPPERS[1]),
    images={cr5.CAMERA: cr5.COLOR},
    clock=(cr5.TIMESTAMP, 1),
    rate_attribute="camera_frequency_hz",
    color_order="BGR",
)
_CR5_WITH_DEBUG = replace(
    _CR5,
    columns=cr5.COLUMNS,
    color_order="RGB",
    required_attributes=(
        *("format_version", "sim", "prompt", "sample_rate_hz", "episode_status"),
        *("joint_lower_limits", "joint_upper_limits"),
    ),
)


def layout_of(file: h5py.File, attributes: Mapping[str, object]) -> FileLayout:
    if "actions" in file or _POSES[0] in file:
        return _CR5_WITH_DEBUG if attributes.get("action_alignment") == cr5.ALIGNMENT else _CR5
    if "debug" in file or "episode_status" in attributes:
        return _RM75
    if "action" not in file or not isinstance(group := file.get(IMAGES), h5py.Group):
        raise DataError("bad_layout", f"not an episode: need /{IMAGES}, and /action or /actions")
    if not (images := {name: f"{IMAGES}/{name}" for name in sorted(group) if "depth" not in name}):
        raise DataError("bad_layout", f"no camera in /{IMAGES}")
    columns = tuple(Column(path, ANY_FLOAT, (ALOHA.width,)) for path in (act.QPOS, act.ACTION))
    return FileLayout(ALOHA, columns, state=(act.QPOS,), action=(act.ACTION,), images=images)
