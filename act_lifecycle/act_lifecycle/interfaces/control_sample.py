"""The type of a control sample. No ROS import, so that the rules can use it."""

from collections.abc import Sequence
from typing import Protocol


class Time(Protocol):
    sec: int
    nanosec: int


class Header(Protocol):
    stamp: Time


class Point(Protocol):
    x: float
    y: float
    z: float


class Quaternion(Point, Protocol):
    w: float


class Pose(Protocol):
    position: Point
    orientation: Quaternion


class ControlSample(Protocol):
    """One control cycle. ActControlSample.msg has the same fields, and gives their meanings and units."""

    header: Header
    boot_id: int
    control_seq: int
    control_monotonic_ns: int
    control_period_s: float
    source: int

    arm: str
    simulated: bool
    takes_poses: bool
    measures_gripper: bool
    joint_names: Sequence[str]
    joint_lower_limits: Sequence[float]
    joint_upper_limits: Sequence[float]
    max_joint_speed: float
    max_tcp_speed: float
    workspace_min: Sequence[float]
    workspace_max: Sequence[float]

    q_actual: Sequence[float]
    feedback_monotonic_ns: int
    feedback_age_s: float
    feedback_valid: bool

    q_qp_raw: Sequence[float]
    qp_attempted: bool
    qp_success: bool
    qp_duration_s: float

    q_target: Sequence[float]
    action_monotonic_ns: int
    command_sent: bool
    action_valid: bool
    send_failure_count: int

    tcp_current: Pose
    tcp_raw_target: Pose
    tcp_final_target: Pose
    tcp_command: Pose
    tcp_command_velocity: Sequence[float]

    right_pose: Pose
    right_grip: bool
    right_trigger: float
    right_primary: bool
    right_secondary: bool
    right_axis: Sequence[float]
    left_secondary: bool
    right_input_age_s: float
    left_input_age_s: float
    input_timeout_s: float
    right_primary_count: int
    right_secondary_count: int
    left_secondary_count: int

    gripper_target: float
    gripper_state: float
    gripper_monotonic_ns: int
    gripper_initialised: bool
    gripper_pending: bool
    gripper_failed: bool
    gripper_failure_count: int

    run_id: int
    ended_run_id: int
    run_end: str

    teleop_active: bool
    target_clamped: bool
    obstacle: str
    control_fault: bool
    fault: str
    control_fault_count: int
