"""What can be made to go wrong. Every default is healthy."""

from typing import Annotated

from pydantic import Field

from act_lifecycle.settings import Settings

_Angle = Annotated[float, Field(ge=-180, le=180)]


class ArmFaults(Settings):
    link_silent: bool = False
    """The controller neither reads nor sends. What was sent meanwhile arrives when the link returns."""
    bad_feedback: float = Field(default=0.0, ge=0, le=1)
    """The share of feedback packets that lack their joints or, on a CR5, have a wrong magic number."""
    feedback_chunk_bytes: int = Field(default=1, ge=1, le=65536)
    """A CR5 writes feedback in multiples of this: 1439 cuts each packet at another byte, 4320 joins three."""
    disabled_joint: int = Field(default=0, ge=0, le=7)
    """This joint, counted from 1, has lost its enable, and the arm stands still."""
    system_error: int = Field(default=0, ge=0, le=0xFFFF)
    """The arm stands still and reports this code, until it is cleared here or by the driver."""
    modbus_delay_s: float = Field(default=0.0, ge=0, le=10)
    """Added to each Modbus call, before it takes effect and is answered."""
    modbus_fails: bool = False
    """Modbus calls are refused and move nothing."""
    modbus_stalls_stream: bool = False
    """An RM75's Modbus call holds up every connection, not only its own."""
    single_connection: bool = False
    """An RM75 closes a second connection at once."""
    tool_power_off: bool = False
    """The gripper is silent and forgets its set-up, until this is cleared here or an RM75's supply is switched on."""
    gripper_unresponsive: bool = False
    """The gripper acknowledges every write, but does not move."""
    stop_refused: bool = False
    """A stop is refused and has no effect. An RM75 also refuses it while it reports an error."""
    queue_stopped: bool = False
    """A CR5 only queues its targets, until it is told to continue. Every alarm does this too."""
    old_firmware: bool = False
    """An RM75 sends feedback in the format from before firmware 1.6.7."""
    simulation_mode: bool = False
    """An RM75 is in its own simulation mode. It reports joints that follow the targets, as usual."""
    joint_limit_deg: float = Field(default=360, gt=0, le=360)
    """An RM75's controller limits every joint to this angle, either way."""
    payload_kg: float = Field(default=1.0, ge=0, le=5)
    """The payload that is set on the controller."""
    install_pitch_deg: int = Field(default=0, ge=-180, le=180)
    """The tilt of the base that is set on an RM75's controller."""
    sag_rad: float = Field(default=0.0, ge=-0.2, le=0.2)
    """Every joint settles this far from its target."""
    stuck: bool = False
    """The arm takes targets and reports no error, but does not move."""
    lag_s: Annotated[float, Field(ge=0, le=2)] | None = None
    """Replaces the arm's usual lag."""


class CameraFaults(Settings):
    unplugged: bool = False
    """Reading fails, and the device cannot be found."""
    silent: bool = False
    """The device is there but delivers nothing."""
    fps: Annotated[float, Field(ge=1, le=120)] | None = None
    """The rate that it really delivers, whatever mode it was opened in."""
    turned_deg: tuple[_Angle, _Angle, _Angle] = (0, 0, 0)
    """On its mount: panned right, tilted up and rolled clockwise, as seen from behind it."""
