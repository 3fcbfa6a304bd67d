"""One hand's controller: how fresh it is, and which presses really happened."""

import math

import numpy as np

from xr_rm_teleop.control.geometry import Pose, from_quaternion
from xr_rm_teleop.input.packet import Packet
from xr_rm_teleop.input.tracking import Jump, Tracking
from xr_rm_teleop.settings import LimitSettings

TRIGGER_PRESSED = 0.5
_TRIGGER_RELEASED = 0.4  # lower, so that a finger resting at the threshold makes one press
_STICK_DEAD_ZONE = 0.2
_NEW_STREAM_S = 1.0  # after such a silence, the packets may be another sender's


class Button:
    """A press counts only if the release before it was seen, with no gap in between."""

    def __init__(self) -> None:
        self.count = 0
        self.down = False
        self.trusted = False
        self._taken = 0

    def update(self, down: bool, *, counts: bool = True) -> None:
        self.trusted = self.trusted or not down
        if down and self.trusted and not self.down and counts:
            self.count += 1
        self.down = down and self.trusted

    def forget(self) -> None:
        self.down = self.trusted = False

    def take_presses(self) -> int:
        """How many there have been since the last call."""
        presses, self._taken = self.count - self._taken, self.count
        return presses


class Hand:
    def __init__(self, limits: LimitSettings) -> None:
        self._limits = limits
        self._received_ns: int | None = None
        self.packet = Packet()
        self.age_s = math.inf
        self.grip, self.trigger, self.primary, self.secondary = Button(), Button(), Button(), Button()
        self._sideways = Button()
        self.tracking = Tracking(limits)
        self.tracking_fault = ""  # until Grip is released
        self.last_jump: Jump | None = None

    @property
    def pose(self) -> Pose:
        """As the newest packet has it."""
        return pose_of(self.packet)

    @property
    def fresh(self) -> bool:
        return self.age_s <= self._limits.input_timeout_s

    @property
    def gripping(self) -> bool:
        """Grip as the controller reports it, trusted or not."""
        return self.fresh and self.packet.grip

    @property
    def stick_x(self) -> float:
        """From -1 to 1, while the stick is pushed more sideways than not. Like a press, it needs a release first."""
        x = self.packet.axis[0]
        fraction = (min(abs(x), 1) - _STICK_DEAD_ZONE) / (1 - _STICK_DEAD_ZONE)
        return math.copysign(fraction, x) if self._sideways.down else 0.0

    def age(self, now_ns: int) -> None:
        if self._received_ns is not None:
            self.age_s = (now_ns - self._received_ns) / 1e9
        if not self.fresh:
            for button in (self.grip, self.trigger, self.primary, self.secondary, self._sideways):
                button.forget()

    def receive(self, packet: Packet, now_ns: int) -> None:
        self.age(now_ns)
        self._track(packet, (now_ns if packet.arrived_ns is None else packet.arrived_ns) / 1e9)
        self.grip.update(packet.grip)
        self.trigger.update(packet.trigger >= (_TRIGGER_RELEASED if self.trigger.down else TRIGGER_PRESSED))
        self.primary.update(packet.primary)
        self._sideways.update(abs(packet.axis[0]) > max(abs(packet.axis[1]), _STICK_DEAD_ZONE))
        # B starts and ends episodes, so it is ignored while the hand is driving.
        self.secondary.update(packet.secondary, counts=not packet.grip)
        self.packet, self._received_ns, self.age_s = packet, now_ns, 0.0

    def _track(self, packet: Packet, arrived_s: float) -> None:
        limits, driving = self._limits, packet.grip and self.grip.down
        if self.age_s > _NEW_STREAM_S and not self.fresh:
            self.tracking = Tracking(limits)
        jump = self.tracking.receive(packet, arrived_s, driving=driving)
        self.last_jump = jump or self.last_jump
        if not packet.grip:
            self.tracking_fault = ""
        elif driving and jump and (jump.shift_m > limits.hand_jump_m or jump.turn_deg > limits.hand_jump_deg):
            self.tracking_fault = (
                f"the hand jumped {jump.shift_m:.2f} m and {jump.turn_deg:.0f} degrees in one packet, "
                f"limits {limits.hand_jump_m:g} and {limits.hand_jump_deg:g}"
            )
        elif driving and self.tracking.frozen:
            self.tracking_fault = "the controller turns but its position is frozen; hold it in the headset's view"
        if self.tracking_fault:
            self.grip.forget()


def pose_of(packet: Packet) -> Pose:
    return Pose(np.array(packet.position), from_quaternion(packet.quaternion))
