"""Settings of the UDP receiver and of one arm's teleop."""

import ipaddress
import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.names import ArmNames
from act_lifecycle.settings import NotSetError, Settings
from xr_rm_teleop.control.collisions.settings import CollisionSettings, Obstacles
from xr_rm_teleop.robots.catalog import DEFAULT_ROBOT, find_robot
from xr_rm_teleop.robots.description import MOCK_DRIVER, Driver, RobotDescription
from xr_rm_teleop.robots.gripper_settings import GripperSettings
from xr_rm_teleop.robots.joints import joint_limits_rad

_JERK_PER_ACCELERATION, _LEAST_JERK_PER_ACCELERATION = 60, 20  # per second


def _ipv4(text: str) -> str:
    try:
        return str(ipaddress.IPv4Address(text.strip()))
    except ValueError:
        raise ValueError(f"got {text!r:.60}; write an IPv4 address, four numbers with dots between them") from None


Address = Annotated[str, AfterValidator(_ipv4)]
Port = Annotated[int, Field(ge=1, le=65535)]
# Bounded, so that millimetres typed for metres are refused.
Metres = Annotated[float, Field(ge=-3, le=3)]
Degrees = Annotated[float, Field(ge=-360, le=360)]


class ReceiverSettings(Settings):
    host: Address = "127.0.0.1"
    """The address to listen on. Whoever can reach it can move the arm."""
    port: Port = 15000


class KeepOut(Settings):
    """A cylinder along the base's z axis that the TCP stays out of."""

    radius_m: float = Field(gt=0, le=3)
    centre_m: tuple[Metres, ...] = Field((0.0, 0.0), min_length=2, max_length=2)
    z_min_m: Metres = -3.0
    z_max_m: Metres = 3.0

    @model_validator(mode="after")
    def _has_height(self) -> "KeepOut":
        if self.z_min_m >= self.z_max_m:
            raise ValueError(f"z_min_m {self.z_min_m:g} is not below z_max_m {self.z_max_m:g}; swap them")
        return self


class WorkspaceSettings(Settings):
    """Where the TCP may be, in the base frame."""

    min_m: tuple[Metres, ...] = Field(min_length=3, max_length=3)
    max_m: tuple[Metres, ...] = Field(min_length=3, max_length=3)
    keep_out: KeepOut | None = None

    @model_validator(mode="after")
    def _has_volume(self) -> "WorkspaceSettings":
        for axis, low, high in zip("xyz", self.min_m, self.max_m, strict=True):
            if high - low < 0.01:
                raise ValueError(f"{axis} runs from {low:g} to {high:g} m; put max_m at least 0.01 above min_m")
        return self


class LimitSettings(Settings):
    """The defaults are slow, for a rig's first run."""

    tcp_speed_m_s: float = Field(default=0.1, ge=0.005, le=1.5)
    tcp_angular_speed_deg_s: float = Field(default=30.0, ge=1, le=360)
    joint_speed_deg_s: float = Field(default=30.0, ge=1, le=170)
    """The arm ignores targets that imply 180 degrees a second."""
    joint_acceleration_deg_s2: float = Field(default=300.0, ge=50, le=3000)
    joint_jerk_deg_s3: float | None = Field(default=None, gt=0, le=1e6)
    """Unset, 60 times the acceleration limit. A lower limit is smoother, and adds lag."""
    homing_speed_deg_s: float = Field(default=15.0, ge=1, le=90)
    homing_timeout_s: float = Field(default=2.0, ge=0.1, le=30)
    """How much longer than planned a homing move may take."""
    input_timeout_s: float = Field(default=0.2, ge=0.05, le=1)
    """A controller that has been silent for this long is stale, and the arm holds."""
    feedback_timeout_s: float = Field(default=0.1, ge=0.02, le=0.5)
    """Without joint feedback for this long, nothing is sent."""
    hand_jump_m: float = Field(default=0.15, ge=0.01, le=0.4)
    """A longer move of the hand between two packets is a tracking fault."""
    hand_jump_deg: float = Field(default=45.0, ge=5, le=80)
    following_error_deg: float = Field(default=20.0, ge=2, le=60)
    """A joint this much further from its target than its lag explains is a fault."""
    arm_lag_s: float | None = Field(default=None, ge=0, le=2)
    """How long the arm takes to reach a target. Unset, it is measured, up to 0.5 s or on the CR5 0.8 s."""

    @model_validator(mode="after")
    def _brakes_promptly(self) -> "LimitSettings":
        least = _LEAST_JERK_PER_ACCELERATION * self.joint_acceleration_deg_s2
        if self.jerk_deg_s3 < least:
            raise ValueError(
                f"joint_jerk_deg_s3 is {self.jerk_deg_s3:g}, which would delay braking; "
                f"raise it to {least:g} or more, or lower joint_acceleration_deg_s2"
            )
        return self

    @property
    def jerk_deg_s3(self) -> float:
        return self.joint_jerk_deg_s3 or _JERK_PER_ACCELERATION * self.joint_acceleration_deg_s2

    @property
    def averaging_s(self) -> float:
        """How long the jerk limit takes to turn full acceleration into full braking."""
        return 2 * self.joint_acceleration_deg_s2 / self.jerk_deg_s3


class TeleopSettings(Settings):
    side: Literal["left", "right"] = "right"
    """Which arm this is, and which hand drives it."""
    robot: str = DEFAULT_ROBOT
    """rm75, cr5, or module:ATTRIBUTE for a RobotDescription of your own."""
    driver: str
    """The robot's own (realman or dobot), which is the default, or mock."""
    address: Address | None = None
    """The arm controller's. Only the mock driver runs without one."""
    port: Port
    """Unset, 8080 for the RM75 and 29999 for the CR5."""
    motion_port: Port = 30003
    """Where the CR5 takes its targets."""
    feedback_port: Port | None = None
    """RM75: where this computer listens; unset, 8089 for the right arm and 8090 for the left. CR5: its own, 30004."""
    variant: str
    """The letters after RM75 on the arm's plate: B, ZF, 6F, 6FB, B-V or 6FB-V. The CR5 has none."""
    mounting_rpy_deg: tuple[Degrees, ...] = Field(min_length=3, max_length=3)
    """Roll, pitch and yaw of the base in a level world with z up. An upright arm has 0, 0, 0."""
    tool_length_m: float = Field(ge=0, le=0.6)
    """From the flange to the TCP, along the flange's z axis."""
    home_deg: tuple[float, ...] = ()
    """The joint angles that A returns to. Unset, A is refused."""
    workspace: WorkspaceSettings
    obstacles: Obstacles = Field(default_factory=dict)
    """Boxes, cylinders and planes that the whole arm stays clear of, by name."""
    collisions: CollisionSettings = CollisionSettings()
    gripper: GripperSettings
    gripper_open_from: float = Field(default=1.0, gt=0, le=1)
    """The least target that counts as open. The launcher sets it from act_dataset.gripper, whatever a file says."""
    limits: LimitSettings = LimitSettings()
    position_scale: float = Field(default=1.0, ge=0.05, le=3)
    """Metres of TCP motion for each metre of hand motion."""
    forward_yaw_deg: Degrees = 0.0
    """Where the operator's forward points: anticlockwise from the world's x axis, seen from above."""
    control_rate_hz: float = Field(ge=20, le=200)
    """Unset, 90 for the RM75 and 33.3 for the CR5."""

    @model_validator(mode="before")
    @classmethod
    def _with_robot_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if "simulated" in values:
            raise ValueError("simulated is not a setting, since only the simulator can say so; remove it")
        try:
            robot = find_robot(str(values.get("robot", DEFAULT_ROBOT)))
        except Refusal:  # _known_robot reports it, under the right key
            robot = find_robot(DEFAULT_ROBOT)
        return robot.default_settings() | values

    @field_validator("robot")
    @classmethod
    def _known_robot(cls, robot: str) -> str:
        try:
            find_robot(robot)
        except Refusal as refusal:
            raise ValueError(str(refusal)) from None
        return robot

    @field_validator("driver")
    @classmethod
    def _fits_robot(cls, driver: str, info: ValidationInfo) -> str:
        robot = _robot_of(info)
        if driver not in robot.driver_names:
            choices = " or ".join(robot.driver_names)
            raise ValueError(f"{driver:.60} cannot drive robot {robot.name}; use {choices}, or correct robot")
        return driver

    @field_validator("variant")
    @classmethod
    def _known_variant(cls, variant: str, info: ValidationInfo) -> str:
        robot = _robot_of(info)
        if robot.variants and variant not in robot.variants:
            raise ValueError(f"got {variant!r:.60}; use one of {', '.join(robot.variants)}")
        if variant and not robot.variants:
            raise ValueError(f"the {robot.label} has no variants; remove it")
        return variant

    @field_validator("home_deg")
    @classmethod
    def _within_joint_limits(cls, home_deg: tuple[float, ...], info: ValidationInfo) -> tuple[float, ...]:
        limits = joint_limits_rad(_robot_of(info).default_urdf()).values()
        if home_deg and len(home_deg) != len(limits):
            raise ValueError(f"has {len(home_deg)} angles; give {len(limits)}, one for each joint")
        for number, (angle, (lower, upper)) in enumerate(zip(home_deg, limits, strict=False), start=1):
            lowest, highest = round(math.degrees(lower)) + 1, round(math.degrees(upper)) - 1
            if not lowest <= angle <= highest:
                allowed = f"within {highest} of zero" if lowest == -highest else f"between {lowest} and {highest}"
                raise ValueError(f"joint {number} is at {angle:g} degrees; keep it {allowed}")
        return home_deg

    @field_validator("*")
    @classmethod
    def _passes_robot_check(cls, value: Any, info: ValidationInfo) -> Any:
        if "robot" in info.data and (check := _robot_of(info).checks.get(info.field_name or "")):
            check(value)
        return value

    @model_validator(mode="after")
    def _has_address(self) -> "TeleopSettings":
        if self.real_driver and self.address is None:
            raise NotSetError("address is not set and has no default; add the arm controller's IP address")
        return self

    @property
    def description(self) -> RobotDescription:
        return find_robot(self.robot)

    @property
    def real_driver(self) -> Driver | None:
        """None for a mock arm."""
        return None if self.driver == MOCK_DRIVER else self.description.driver

    @property
    def has_mounting_surface(self) -> bool:
        """Whether the base's plane z = 0 is an obstacle."""
        chosen = self.collisions.mounting_surface
        return self.workspace.min_m[2] >= 0 if chosen is None else chosen

    @property
    def longest_lag_s(self) -> float:
        return self.description.longest_lag_s if self.limits.arm_lag_s is None else self.limits.arm_lag_s

    @property
    def names(self) -> ArmNames:
        return ArmNames.of(self.side, self.description.name)

    @property
    def arm_name(self) -> str:
        return self.names.arm

    @property
    def sample_topic(self) -> str:
        """As a setting writes it. A node uses `names.sample_topic`."""
        return f"/{self.names.sample_topic}"


def _robot_of(info: ValidationInfo) -> RobotDescription:
    """The robot of the settings under validation. If `robot` was wrong, its own error is the one reported."""
    return find_robot(info.data.get("robot", DEFAULT_ROBOT))
