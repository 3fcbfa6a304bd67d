"""What the control cycle needs of an arm and a gripper."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from xr_rm_teleop.control.geometry import Array, Pose
from xr_rm_teleop.robots.gripper_settings import GripperSettings


class ArmSettings(Protocol):
    """The part of TeleopSettings that a driver reads. TeleopSettings imports the robots, so they cannot import it."""

    @property
    def side(self) -> str: ...

    @property
    def address(self) -> str | None: ...

    @property
    def port(self) -> int: ...

    @property
    def motion_port(self) -> int: ...

    @property
    def feedback_port(self) -> int | None: ...

    @property
    def variant(self) -> str: ...

    @property
    def tool_length_m(self) -> float: ...

    @property
    def control_rate_hz(self) -> float: ...

    @property
    def gripper(self) -> GripperSettings: ...


@dataclass(frozen=True, eq=False)
class Command:
    """One target in both forms; a driver sends the one that its arm takes."""

    q: Array
    tcp: Pose


@dataclass(frozen=True, eq=False)
class Feedback:
    q: Array
    received_ns: int
    error: str = ""  # what the arm reports, if anything


class Arm(Protocol):
    """Only `close` may wait. A driver connects, and reconnects, by itself, and never clears an arm's error."""

    @property
    def link_problem(self) -> str:
        """Why nothing can be sent; empty while connected."""

    def read(self) -> Feedback | None:
        """The newest feedback, however old."""

    def send(self, command: Command) -> bool:
        """False if nothing was sent: the link is down, the command is not finite, or `read` gives the reason."""

    def stop(self) -> None: ...

    def close(self) -> None:
        """Tell the arm to stop, and disconnect."""


@runtime_checkable
class Switchable(Protocol):
    """An arm that a person can enable and clear from here. Both wait for the answer, and raise Refusal."""

    def enable(self) -> None: ...

    def clear_error(self) -> None: ...


class GripperError(Exception):
    """The gripper did not carry out a request."""


class GripperDidNotMove(GripperError):
    """It acknowledged a target, but its own report shows that the fingers stayed where they were."""


class Gripper(Protocol):
    def move(self, opening: float) -> None:
        """Wait until the gripper has accepted the target, 0 closed to 1 open. Sets the gripper up if need be.

        If the gripper reports its position, this or `measure` raises GripperDidNotMove for a target that it ignores.
        """


@dataclass(frozen=True)
class Opening:
    value: float
    measured_ns: int


@runtime_checkable
class AnalogGripper(Gripper, Protocol):
    """One that takes any opening, and reports its own."""

    def measure(self) -> Opening | None:
        """None if it is not set up. Waits, and never moves the fingers."""
