"""One hand's controller: how fresh it is, and which presses really happened."""

import math

import numpy as np

from xr_rm_teleop.control.geometry import ORIGIN, Pose, from_quaternion
from xr_rm_teleop.input.packet import Packet
from xr_rm_teleop.settings import LimitSettings

TRIGGER_PRESSED = 0.5
_TRIGGER_RELEASED = 0.4  # lower, so that a finger resting at the threshold makes one press
_STICK_DEAD_ZONE = 0.2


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
        self._pose: Pose | None = ORIGIN
        self.age_s = math.inf
        self.grip, self.trigger, self.primary, self.secondary = Button(), Button(), Button(), Button()
        self._sideways = Button()
        self.jump = ""  # why tracking is in doubt, until Grip is released

    @property
    def pose(self) -> Pose:
        """Computed on demand: the pose of a hand that is not driving is seldom needed."""
        self._pose = self._pose or _pose_of(self.packet)
        return self._pose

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
        pose = None
        if not packet.grip:
            self.jump = ""
        elif self.grip.down:
            self._check_tracking(pose := _pose_of(packet))
        self.grip.update(packet.grip)
        self.trigger.update(packet.trigger >= (_TRIGGER_RELEASED if self.trigger.down else TRIGGER_PRESSED))
        self.primary.update(packet.primary)
        self._sideways.update(abs(packet.axis[0]) > max(abs(packet.axis[1]), _STICK_DEAD_ZONE))
        # B starts and ends episodes, so it is ignored while the hand is driving.
        self.secondary.update(packet.secondary, counts=not packet.grip)
        self.packet, self._pose, self._received_ns, self.age_s = packet, pose, now_ns, 0.0

    def _check_tracking(self, pose: Pose) -> None:
        limits = self._limits
        moved_m, turned_rad = self.pose.distance_to(pose)
        if moved_m > limits.hand_jump_m or math.degrees(turned_rad) > limits.hand_jump_deg:
            self.grip.forget()
            self.jump = (
                f"the hand jumped {moved_m:.2f} m and {math.degrees(turned_rad):.0f} degrees in one packet, "
                f"limits {limits.hand_jump_m:g} and {limits.hand_jump_deg:g}"
            )


def _pose_of(packet: Packet) -> Pose:
    return Pose(np.array(packet.position), from_quaternion(packet.quaternion))
