"""Settings of the UDP receiver and of one arm's teleop."""

import ipaddress
import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from act_lifecycle.settings import NotSetError, Settings
from xr_rm_teleop.robots.cr5.model import cr5_urdf
from xr_rm_teleop.robots.gripper_maps import PRESETS, RegisterMap, Write
from xr_rm_teleop.robots.joints import joint_limits_rad
from xr_rm_teleop.robots.rm75.model import known_variant, rm75_urdf

_ROBOT_DEFAULTS: dict[str, dict[str, Any]] = {
    "rm75": {"driver": "realman", "port": 8080, "control_rate_hz": 90.0},
    "cr5": {"driver": "dobot", "port": 29999, "feedback_port": 30004, "control_rate_hz": 1000 / 30, "variant": ""},
}
# The most that users of each arm report. A CR5 was measured at 737 ms.
_LONGEST_LAG_S = {"rm75": 0.5, "cr5": 0.8}
_FASTEST_CR5_HZ = 33.34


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
WriteText = Annotated[str, AfterValidator(lambda text: str(Write.parse(text)))]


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


class GripperSettings(Settings):
    model: str
    """dh_ag95, inspire_eg2, changingtek, omnipicker, custom or none."""
    open_on_start: bool = False
    """Open once, when the arm first connects. Otherwise the first Trigger press does."""
    stick_travel_s: float = Field(default=1.0, ge=0.2, le=20)
    """How long the stick, pushed fully sideways, takes to open or close the CR5's gripper."""
    device: int = Field(default=1, ge=1, le=247)
    """The Modbus slave address."""
    baud_rate: Literal[9600, 115200, 460800] = 115200
    tool_voltage_v: Literal[12, 24] | None = None
    """Switches the tool connector's supply on. Unset, the supply is left as it is."""
    setup: tuple[WriteText, ...] = ()
    """Writes such as "0x0101=30", made before the first move. These four keys replace a preset's."""
    ready: WriteText | None = None
    """What a register reads once set-up has finished, such as "0x0200=1"."""
    open: tuple[WriteText, ...] = ()
    close: tuple[WriteText, ...] = ()

    @field_validator("model")
    @classmethod
    def _known(cls, model: str) -> str:
        if model not in (*PRESETS, "custom", "none"):
            raise ValueError(f"got {model!r:.60}; use one of {', '.join(PRESETS)}, custom or none")
        return model

    @model_validator(mode="after")
    def _can_move(self) -> "GripperSettings":
        if self.model == "custom" and not (self.open and self.close):
            raise ValueError('a custom model needs open and close; add them, such as open: ["0x0103=1000"]')
        return self

    def registers(self) -> RegisterMap:
        preset = PRESETS.get(self.model, RegisterMap((), (), ()))
        return RegisterMap(
            setup=tuple(map(Write.parse, self.setup)) or preset.setup,
            open=tuple(map(Write.parse, self.open)) or preset.open,
            close=tuple(map(Write.parse, self.close)) or preset.close,
            ready=Write.parse(self.ready) if self.ready else preset.ready,
        )


class TeleopSettings(Settings):
    side: Literal["left", "right"] = "right"
    """Which arm this is, and which hand drives it."""
    robot: Literal["rm75", "cr5"] = "rm75"
    driver: Literal["realman", "dobot", "mock"]
    """Unset, the robot's own."""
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
        return _ROBOT_DEFAULTS.get(str(values.get("robot")), _ROBOT_DEFAULTS["rm75"]) | values

    @field_validator("driver")
    @classmethod
    def _fits_robot(cls, driver: str, info: ValidationInfo) -> str:
        robot = info.data.get("robot", "rm75")
        if driver not in (own := _ROBOT_DEFAULTS[robot]["driver"], "mock"):
            raise ValueError(f"{driver} cannot drive robot {robot}; use {own} or mock, or correct robot")
        return driver

    @field_validator("control_rate_hz")
    @classmethod
    def _no_backlog(cls, rate_hz: float, info: ValidationInfo) -> float:
        if info.data.get("robot") == "cr5" and rate_hz > _FASTEST_CR5_HZ:
            raise ValueError(f"got {rate_hz:g}; the CR5 queues targets under 30 ms apart, so use 33.333 or less")
        return rate_hz

    @field_validator("gripper")
    @classmethod
    def _has_range(cls, gripper: GripperSettings, info: ValidationInfo) -> GripperSettings:
        if info.data.get("robot") != "cr5" or gripper.model == "none":
            return gripper
        if gripper.model != "dh_ag95":
            raise ValueError(f"model is {gripper.model}; on the CR5 use dh_ag95 or none")
        if gripper.tool_voltage_v or gripper.baud_rate != 115200:
            raise ValueError("the CR5's tool_voltage_v and baud_rate are set on its controller; remove them here")
        if gripper.ready:
            raise ValueError("on the CR5 the gripper's own status says when it is ready; remove ready")
        registers = gripper.registers()
        ends = (*registers.open, *registers.close)
        shapes = [(end.address, len(end.values)) for end in ends]
        if shapes != [(ends[0].address, 1)] * 2 or ends[0] == ends[1]:
            raise ValueError('open and close must be two values of one register, such as open: ["0x0103=1000"]')
        return gripper

    @field_validator("variant")
    @classmethod
    def _known(cls, variant: str, info: ValidationInfo) -> str:
        if info.data.get("robot") != "cr5":
            return known_variant(variant)
        if variant:
            raise ValueError("the CR5 has no variants; remove it")
        return variant

    @field_validator("home_deg")
    @classmethod
    def _reachable(cls, home_deg: tuple[float, ...], info: ValidationInfo) -> tuple[float, ...]:
        limits = joint_limits_rad(cr5_urdf() if info.data.get("robot") == "cr5" else rm75_urdf()).values()
        if home_deg and len(home_deg) != len(limits):
            raise ValueError(f"has {len(home_deg)} angles; give {len(limits)}, one for each joint")
        for number, (angle, (_, upper)) in enumerate(zip(home_deg, limits, strict=False), start=1):
            if abs(angle) > (limit := round(math.degrees(upper)) - 1):
                raise ValueError(f"joint {number} is at {angle:g} degrees; keep it within {limit} of zero")
        return home_deg

    @model_validator(mode="after")
    def _has_address(self) -> "TeleopSettings":
        if self.driver != "mock" and self.address is None:
            raise NotSetError("address is not set and has no default; add the arm controller's IP address")
        return self

    @property
    def longest_lag_s(self) -> float:
        return _LONGEST_LAG_S[self.robot] if self.limits.arm_lag_s is None else self.limits.arm_lag_s

    @property
    def arm_name(self) -> str:
        return f"{self.side}_{self.robot}"

    @property
    def sample_topic(self) -> str:
        return f"/xr_rm/{self.arm_name}/act_control_sample"
