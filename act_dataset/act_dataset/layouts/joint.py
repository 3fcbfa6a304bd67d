"""The joint layout (ACT/ALOHA): one arm with any number of joints, a gripper, and one or more cameras."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from act_dataset.finding import DataError
from act_dataset.layouts.common import CONTROL_FLAGS, CONTROL_SEQ, serial_attribute
from act_dataset.layouts.table import Column, Layout, columns
from act_dataset.robots import Robot

QPOS = "observations/qpos"
ACTION = "action"
CONTROL_NS = "debug/timestamps/control_monotonic_ns"
FEEDBACK_NS = "debug/timestamps/feedback_monotonic_ns"
ACTION_NS = "debug/timestamps/action_monotonic_ns"
SKEW_MS = "debug/timestamps/inter_camera_skew_ms"
TOOL_POSE = "debug/tcp/current_pose"
TOOL_TARGET = "debug/tcp/final_target_pose"

# Format 1 shortens this camera's name under /debug.
_DEBUG_NAMES = {"cam_right_wrist": "cam_wrist"}


@dataclass(frozen=True)
class Camera:
    """Where one camera's data is in the file."""

    name: str
    serial_attribute: str
    image: str
    host_ns: str
    hardware_ms: str
    age_ms: str
    frame_number: str
    received_count: str
    exposed_ns: str
    time_source: str


def _camera(name: str) -> Camera:
    debug_name = _DEBUG_NAMES.get(name, name)
    return Camera(
        name,
        serial_attribute(name),
        image=f"observations/images/{name}",
        host_ns=f"debug/timestamps/{debug_name}_host_monotonic_ns",
        hardware_ms=f"debug/timestamps/{debug_name}_hardware_ms",
        age_ms=f"debug/timestamps/{debug_name}_age_ms",
        frame_number=f"debug/cameras/{debug_name}_frame_number",
        received_count=f"debug/cameras/{debug_name}_received_count",
        exposed_ns=f"debug/timestamps/{debug_name}_exposed_monotonic_ns",
        time_source=f"debug/cameras/{debug_name}_time_source",
    )


def cameras_of(robot: Robot) -> tuple[Camera, ...]:
    """Raises DataError if two cameras would be stored under one name."""
    cameras = tuple(_camera(name) for name in robot.camera_names)
    for first, second in itertools.combinations(cameras, 2):
        if first.host_ns == second.host_ns or first.serial_attribute == second.serial_attribute:
            raise DataError("bad_layout", f"{first.name} and {second.name} share a name in the file; rename one")
    return cameras


def columns_of(robot: Robot) -> tuple[Column, ...]:
    """The columns that every file has."""
    cameras = cameras_of(robot)
    return (
        *(Column(path, "float32", (robot.width,)) for path in (QPOS, ACTION)),
        *(Column(path, "int64") for path in (CONTROL_NS, FEEDBACK_NS, ACTION_NS)),
        *(Column(camera.host_ns, "int64") for camera in cameras),
        *(Column(camera.hardware_ms, "float64") for camera in cameras),
        *(Column(camera.age_ms, "float32") for camera in cameras),
        Column(SKEW_MS, "float32"),
        *(Column(camera.frame_number, "uint64") for camera in cameras),
        *(Column(camera.received_count, "uint64") for camera in cameras),
        Column(CONTROL_SEQ, "uint64"),
        *columns("debug/control/", CONTROL_FLAGS, "uint8"),
        *columns("debug/qp/", "raw_target", "float32", len(robot.arm_dims)),
        *columns("debug/qp/", "attempted success", "uint8"),
        *columns("debug/qp/", "duration_ms", "float32"),
        *columns("debug/tcp/", "current_pose raw_target_pose final_target_pose", "float32", 7),
        *columns("debug/tcp/", "command_velocity", "float32", 6),
        *columns("debug/pico/", "right_pose", "float32", 7),
        *columns("debug/pico/", "right_inputs", "float32", 6),
        *columns("debug/pico/", "left_secondary", "uint8"),
        *columns("debug/gripper/", "target_open state_open command_pending command_failed", "uint8"),
    )


FIXED_ATTRIBUTES = {
    "action_alignment": "same_step_causal",
    "color_order": "RGB",
    "pose_order": ["x", "y", "z", "qx", "qy", "qz", "qw"],
    "command_velocity_order": ["vx", "vy", "vz", "wx", "wy", "wz"],
    "right_inputs_order": ["grip", "trigger", "primary", "secondary", "axis_x", "axis_y"],
}


def joint_layout(robot: Robot, image_sizes: Mapping[str, tuple[int, ...]]) -> Layout:
    """The layout to write, given each camera's (height, width). Older files lack its exposure times."""
    cameras = cameras_of(robot)
    images = tuple(Column(camera.image, "uint8", (*image_sizes[camera.name], 3)) for camera in cameras)
    exposure_columns = (
        *(Column(camera.exposed_ns, "int64") for camera in cameras),
        *(Column(camera.time_source, "uint8") for camera in cameras),
    )
    return Layout(columns_of(robot) + exposure_columns, images)
