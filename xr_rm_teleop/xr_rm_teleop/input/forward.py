"""Which way the operator faces. The headset fixes its axes when its app starts, and again when it is recentred."""

import math

from xr_rm_teleop.input.hand import Button, Hand
from xr_rm_teleop.input.packet import Packet
from xr_rm_teleop.input.tracking import Jump
from xr_rm_teleop.notices import Say

_STICK_PUSHED = 0.9
_HOLD_NS = 1_000_000_000
_STEEPEST_DEG = 60
_RECENTRE_M, _RECENTRE_YAW_DEG = 0.15, 10
_TOGETHER_S = 0.1
_ORIGIN = Packet()

SET_FORWARD = "with Grip released, point the controller forward and push its stick away from you for 1 s"


class Forward:
    """With Grip released, point the controller forward and push its stick away from you for a second."""

    def __init__(self, hand: Hand, other_hand: Hand, say: Say) -> None:
        self._hand, self._other_hand, self._say = hand, other_hand, say
        self._judged: dict[Hand, Jump | None] = {hand: None, other_hand: None}
        self._recentred = self._keyboard = False
        self._stick = Button()
        self._due_ns: int | None = None
        self.heading_deg = 0.0
        """Of the operator's forward: anticlockwise from the headset's own, seen from above."""

    @property
    def unknown(self) -> bool:
        """Since a recentre, for a tracked controller. The keyboard's hand never was in the headset's axes."""
        return self._recentred and not self._keyboard

    def watch(self, now_ns: int) -> None:
        hand = self._hand
        self._watch_for_recentre()
        if hand.fresh and not hand.gripping:
            self._stick.update(hand.packet.axis[1] >= _STICK_PUSHED)
        else:
            self._stick.forget()
        if self._stick.take_presses():
            self._due_ns = now_ns + _HOLD_NS
        if self._stick.down and self._due_ns is not None and now_ns >= self._due_ns:
            self._due_ns = None
            self._reset()

    def _watch_for_recentre(self) -> None:
        hand, other = self._hand, self._other_hand
        if not hand.fresh or hand.tracking.tracked:
            self._keyboard = False
        elif (hand.packet.position, hand.packet.quaternion) == (_ORIGIN.position, _ORIGIN.quaternion):
            self._keyboard = True  # it rests exactly there, which no tracked controller does
        for jumper, witness in ((hand, other), (other, hand)):
            jump = jumper.last_jump
            if jump is None or jump is self._judged[jumper]:
                continue
            self._judged[jumper] = jump
            # A shift alone is also what a controller does when it comes back into view. Under Grip that is a
            # tracking fault, and the other controller may be lying anywhere.
            shifted = jump.shift_m > _RECENTRE_M and jumper is hand and not jump.under_grip
            suspected = jump.while_tracked and (shifted or jump.yaw_deg > _RECENTRE_YAW_DEG)
            if suspected and not _stayed(witness, jump) and not self._recentred:
                self._recentred = True
                self._say(f"the headset was recentred, so the arm holds until forward is set again: {SET_FORWARD}")

    def _reset(self) -> None:
        # A controller points along its own -z. The headset has x right, y up and z backward.
        right, up, back = -self._hand.pose.rotation[:, 2]
        slope_deg = abs(math.degrees(math.atan2(up, math.hypot(right, back))))
        if slope_deg > _STEEPEST_DEG:
            self._say(
                f"forward is unchanged: the controller slopes by {slope_deg:.0f} degrees, limit {_STEEPEST_DEG}; "
                "hold it level"
            )
        else:
            self.heading_deg = math.degrees(math.atan2(-right, -back))
            self._recentred = False
            self._say("forward is now the way the controller points")


def _stayed(witness: Hand, jump: Jump) -> bool:
    """A recentre moves both controllers at once. So one that was tracked throughout, and did not jump, rules it out."""
    jumped = witness.last_jump is not None and abs(witness.last_jump.time_s - jump.time_s) < _TOGETHER_S
    return witness.fresh and witness.tracking.tracked and not (jumped or witness.tracking.in_doubt)
