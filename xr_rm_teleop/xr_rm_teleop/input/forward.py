"""Which way the operator faces. The headset fixes its axes when its app starts, wherever it then pointed."""

import math

from xr_rm_teleop.input.hand import Button, Hand
from xr_rm_teleop.notices import Say

_STICK_PUSHED = 0.9
_HOLD_NS = 1_000_000_000
_STEEPEST_DEG = 60


class Forward:
    """With Grip released, point the controller forward and push its stick away from you for a second."""

    def __init__(self, hand: Hand, say: Say) -> None:
        self._hand, self._say = hand, say
        self._stick = Button()
        self._due_ns: int | None = None
        self.heading_deg = 0.0
        """Of the operator's forward: anticlockwise from the headset's own, seen from above."""

    def watch(self, now_ns: int) -> None:
        hand = self._hand
        if hand.fresh and not hand.gripping:
            self._stick.update(hand.packet.axis[1] >= _STICK_PUSHED)
        else:
            self._stick.forget()
        if self._stick.take_presses():
            self._due_ns = now_ns + _HOLD_NS
        if self._stick.down and self._due_ns is not None and now_ns >= self._due_ns:
            self._due_ns = None
            self._reset()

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
            self._say("forward is now the way the controller points")
