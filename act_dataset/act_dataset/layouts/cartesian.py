"""The Cartesian layout, for an arm that takes poses: a row for each frame of its one camera, in mm and degrees."""

from dataclasses import dataclass

from act_dataset.finding import DataError
from act_dataset.layouts.common import CONTROL_FLAGS, CONTROL_SEQ
from act_dataset.layouts.table import Column, columns
from act_dataset.robots import Robot

ALIGNMENT = "interpolated_to_image"

COLOR = "observations/images/color"
DEPTH = "observations/images/depth"
POSE = "observations/robot_current"
GRIPPER = "observations/gripper_current"
POSE_TARGET = "actions/robot_target"
GRIPPER_TARGET = "actions/gripper_target"
TIMESTAMP = "timestamp"
INTRINSICS = "camera/intrinsics"
DISTORTION = "camera/distortion"

IMAGE_NS = "debug/timestamps/image_monotonic_ns"
HARDWARE_MS = "debug/timestamps/image_hardware_ms"
JOINTS = "debug/joints/current"
JOINTS_TARGET = "debug/joints/target"

EXPOSED_NS = "debug/timestamps/image_exposed_monotonic_ns"
TIME_SOURCE = "debug/timestamps/image_time_source"
EXPOSURE_COLUMNS = (Column(EXPOSED_NS, "int64"), Column(TIME_SOURCE, "uint8"))
"""Written beside `columns_of`. Older files lack them."""


@dataclass(frozen=True)
class Signal:
    """Something that is interpolated, and where the times of the two readings behind each row are."""

    name: str

    @property
    def before_ns(self) -> str:
        return f"debug/timestamps/{self.name}_before_ns"

    @property
    def after_ns(self) -> str:
        """-1 where no later reading came, and the earlier one is held."""
        return f"debug/timestamps/{self.name}_after_ns"


SIGNALS = FEEDBACK, TARGET, OPENING = Signal("feedback"), Signal("target"), Signal("gripper")


def camera_of(robot: Robot) -> str:
    """The name of the robot's one camera. Raises DataError if it has more."""
    if len(names := robot.camera_names) != 1:
        raise DataError(
            "bad_layout", f"an arm that takes poses is recorded with one camera, not {', '.join(names)}; list only one"
        )
    return names[0]


def frame_number_column(robot: Robot) -> str:
    return f"debug/cameras/{camera_of(robot)}_frame_number"


def columns_of(robot: Robot, joint_count: int) -> tuple[Column, ...]:
    return (
        *(Column(path, "float32", (6,)) for path in (POSE, POSE_TARGET)),
        *(Column(path, "float32", (1,)) for path in (GRIPPER, GRIPPER_TARGET)),
        Column(TIMESTAMP, "float64"),
        Column(IMAGE_NS, "int64"),
        Column(HARDWARE_MS, "float64"),
        *(Column(path, "int64") for signal in SIGNALS for path in (signal.before_ns, signal.after_ns)),
        *(Column(path, "uint64") for path in (frame_number_column(robot), CONTROL_SEQ)),
        *(Column(path, "float32", (joint_count,)) for path in (JOINTS, JOINTS_TARGET)),
        *columns("debug/control/", CONTROL_FLAGS, "uint8"),
        Column("debug/gripper/command_failed", "uint8"),
    )


FIXED_ATTRIBUTES = {
    "action_alignment": ALIGNMENT,
    "color_order": "RGB",
    "sync_method": "linear_and_slerp_interpolation",
    "sync_strategy": "image_is_the_clock",
    "optimized": True,
    "pose_order": ["x", "y", "z", "rx", "ry", "rz"],
    "pose_units": ["mm", "mm", "mm", "deg", "deg", "deg"],
    "rotation_convention": "fixed_axis_xyz",
    "gripper_range": [0, 1000],
}
