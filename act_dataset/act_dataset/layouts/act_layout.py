"""The ACT/ALOHA layout for one 7-joint arm with a gripper and two cameras."""

from collections.abc import Mapping
from dataclasses import dataclass

from act_dataset.layouts.table import Column, Layout, columns

FORMAT_VERSION = 1
JOINT_COUNT = 7

QPOS = "observations/qpos"
ACTION = "action"
CONTROL_NS = "debug/timestamps/control_monotonic_ns"
FEEDBACK_NS = "debug/timestamps/feedback_monotonic_ns"
ACTION_NS = "debug/timestamps/action_monotonic_ns"
SKEW_MS = "debug/timestamps/inter_camera_skew_ms"
CONTROL_SEQ = "debug/control/control_seq"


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


def _camera(name: str, debug_name: str, serial_attribute: str) -> Camera:
    return Camera(
        name,
        serial_attribute,
        image=f"observations/images/{name}",
        host_ns=f"debug/timestamps/{debug_name}_host_monotonic_ns",
        hardware_ms=f"debug/timestamps/{debug_name}_hardware_ms",
        age_ms=f"debug/timestamps/{debug_name}_age_ms",
        frame_number=f"debug/cameras/{debug_name}_frame_number",
        received_count=f"debug/cameras/{debug_name}_received_count",
    )


CAMERAS = (
    _camera("cam_high", "cam_high", "camera_high_serial"),
    _camera("cam_right_wrist", "cam_wrist", "camera_right_wrist_serial"),
)

COLUMNS = (
    *(Column(path, "float32", (JOINT_COUNT + 1,)) for path in (QPOS, ACTION)),
    *(Column(path, "int64") for path in (CONTROL_NS, FEEDBACK_NS, ACTION_NS)),
    *(Column(camera.host_ns, "int64") for camera in CAMERAS),
    *(Column(camera.hardware_ms, "float64") for camera in CAMERAS),
    *(Column(camera.age_ms, "float32") for camera in CAMERAS),
    Column(SKEW_MS, "float32"),
    *(Column(camera.frame_number, "uint64") for camera in CAMERAS),
    *(Column(camera.received_count, "uint64") for camera in CAMERAS),
    Column(CONTROL_SEQ, "uint64"),
    *columns("debug/control/", "source teleop_active action_valid command_sent target_clamped control_fault", "uint8"),
    *columns("debug/qp/", "raw_target", "float32", JOINT_COUNT),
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
    "format_version": FORMAT_VERSION,
    "action_alignment": "same_step_causal",
    "color_order": "RGB",
    "pose_order": ["x", "y", "z", "qx", "qy", "qz", "qw"],
    "command_velocity_order": ["vx", "vy", "vz", "wx", "wy", "wz"],
    "right_inputs_order": ["grip", "trigger", "primary", "secondary", "axis_x", "axis_y"],
}


def act_layout(image_sizes: Mapping[str, tuple[int, ...]]) -> Layout:
    """The layout, given each camera's (height, width)."""
    return Layout(COLUMNS, tuple(Column(camera.image, "uint8", (*image_sizes[camera.name], 3)) for camera in CAMERAS))
