"""Everything that teleop knows about one kind of robot. Each robot's folder defines one of these, named ROBOT.

The settings import the descriptions, so a description must load quickly: import an SDK or Placo inside a function.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.devices import Arm, ArmSettings, Gripper
from xr_rm_teleop.robots.gripper_maps import PRESETS
from xr_rm_teleop.robots.shapes import Parts

MOCK_DRIVER = "mock"
PROBE_LISTEN_S = 1.0
"""How long a probe collects feedback."""


@dataclass(frozen=True)
class ArmProblem:
    """A state or setting of the controller with which the arm cannot be driven or recorded."""

    name: str
    """What was checked, such as "run mode"."""
    found: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.found}; {self.remedy}"


@dataclass(frozen=True)
class ArmReading:
    """What a probe found. A field that this kind of controller does not report keeps its default."""

    model: str
    variant: str
    joints_deg: list[float]
    arrivals_s: tuple[float, ...] = ()
    """When each feedback packet arrived."""
    error: str = ""
    firmware: str = ""
    problems: tuple[ArmProblem, ...] = ()
    """One of these may be why no feedback arrived."""
    joint_limits_deg: tuple[tuple[float, float], ...] = ()
    """The lowest and highest angle that the controller allows each joint."""
    payload_kg: float | None = None
    """What the controller believes that the flange carries."""
    install_pose_deg: tuple[float, ...] = ()
    """How the controller believes that the base is turned about x, y and z. All zero is upright."""
    tool_voltage_v: int | None = None
    """The tool connector's supply. 0 is off."""


@dataclass(frozen=True, kw_only=True)
class Driver:
    """How teleop reaches the real arm."""

    name: str
    """The value of the setting `driver`."""
    open_devices: Callable[[ArmSettings, Say], tuple[Arm, Gripper | None]]
    """Returns at once; the arm connects in the background. The gripper is None if its model is `none`."""
    probe: Callable[[ArmSettings, bool], ArmReading]
    """Reads the arm without commanding it, for the doctor. The flag asks for feedback too. Raises Refusal."""
    sdk_module: str | None = None
    """The import name of the vendor's SDK, for the doctor to test."""
    probe_in_child: bool = False
    """Run the probe in a child process, because its SDK can crash, hang or print."""
    uses_motion_port: bool = False
    """Targets go to `motion_port`, not to `port`."""
    local_udp_port: Callable[[ArmSettings], int] | None = None
    """The UDP port on this computer to which the arm sends its feedback, if it does. No two rigs may share it."""
    tool_voltages_v: tuple[int, ...] = ()
    """The choices for `gripper.tool_voltage_v`. Empty if the driver cannot switch the tool's supply."""


@dataclass(frozen=True, kw_only=True)
class RobotDescription:
    """Only the first three fields are required. With no more, the robot runs on the mock driver."""

    name: str
    """In topic names, after the side: lower-case letters, digits and underscores."""
    urdf: Callable[[str, float], str]
    """URDF text for a variant and a tool length in metres, with a link named tcp. See `urdf.urdf_from_file`."""
    mock_start_deg: tuple[float, ...]
    """Where the mock arm starts if home_deg is not set. Keep it clear of every singularity."""

    takes_poses: bool = False
    """The arm is sent tool poses, not joint angles."""
    measures_gripper: bool = False
    """The gripper takes any opening, and reports its own."""
    has_unprefixed_topics: bool = False
    """A right arm also publishes /robot/target_pose, /gripper/command_update and /gripper/state_feedback."""
    driver: Driver | None = None

    variants: tuple[str, ...] = ()
    gripper_models: tuple[str, ...] = tuple(PRESETS)
    """The presets that it can drive."""
    defaults: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Default values of teleop's top-level settings."""
    checks: Mapping[str, Callable[[Any], None]] = field(default_factory=dict, hash=False)
    """Its own checks of teleop's top-level settings, by name. Each raises ValueError for a wrong value."""

    parts: Parts = field(default_factory=dict, hash=False)
    """Capsules that enclose the links. With none, each link is a capsule of 60 mm radius from joint to joint."""
    longest_lag_s: float = 0.5
    """The longest that a healthy arm takes to reach a target."""
    elbow: str | None = None
    """The joint at whose zero the arm is straight. The QP keeps it bent."""
    wrist: tuple[str, str] | None = None
    """The joint that rolls the forearm, and the next, at whose zero the wrist is straight. The QP avoids a flip."""
    clearances: Callable[[Array], dict[str, float]] | None = None
    """For an arm that takes poses: its signed distance from each singularity, as the sine of an angle."""
    singularity: Callable[[Sequence[float]], str] = lambda _joints_deg: ""
    """For the doctor: why these joint angles, in degrees, are too near a singularity to be home. Empty if not."""

    @property
    def label(self) -> str:
        """The name in messages."""
        return self.name.upper()

    @property
    def driver_names(self) -> tuple[str, ...]:
        """The first is the default."""
        return (self.driver.name, MOCK_DRIVER) if self.driver else (MOCK_DRIVER,)

    def default_urdf(self) -> str:
        """The first variant with no tool. All variants have the same joints and limits."""
        return self.urdf(self.variants[0] if self.variants else "", 0.0)

    def default_settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"driver": self.driver_names[0], "control_rate_hz": 90.0}
        if not self.variants:
            settings["variant"] = ""
        if self.driver is None:
            settings["port"] = 1  # the setting is required, but the mock opens no port
        return settings | dict(self.defaults)
