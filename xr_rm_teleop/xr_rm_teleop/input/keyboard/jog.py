"""A hand that keys move. A terminal reports no release, so motion lasts only while a key repeats."""

import math

import numpy as np

from xr_rm_teleop.control.geometry import from_rotation_vector, to_quaternion
from xr_rm_teleop.input.clutch import MAX_LEAD_M, MAX_LEAD_RAD
from xr_rm_teleop.input.packet import Packet

HOLD_S = 0.15
"""How long one key event moves the arm. Waiting out the delay before the first repeat would make a tap move too far."""
SPEEDS = ((0.01, 3), (0.025, 8), (0.05, 15), (0.1, 30), (0.2, 60))
"""Metres and degrees a second."""

# In the headset's frame: x right, y up and z backward.
_FORWARD, _LEFT, _UP = np.array([[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
_SHIFTS = {"w": _FORWARD, "s": -_FORWARD, "a": _LEFT, "d": -_LEFT, "r": _UP, "f": -_UP}
_TURNS = {"u": -_FORWARD, "o": _FORWARD, "i": -_LEFT, "k": _LEFT, "j": _UP, "l": -_UP}
MOTION_KEYS = _SHIFTS.keys() | _TURNS.keys()
_RELEASED_PACKETS = 2
_GAP_S = 0.1  # after a longer one, teleop may no longer trust a Grip that is held


class Jog:
    """Every change of direction, and every stop, releases Grip: teleop then drops whatever the arm had yet to do."""

    def __init__(self) -> None:
        self.level = 2
        self._key = ""
        self._until_s = -math.inf
        self._gripped_for: str | None = None
        self._released_packets = 0
        self._travel = 0.0

    def press(self, key: str, now_s: float) -> None:
        self._key, self._until_s = key, now_s + HOLD_S

    def stop(self) -> None:
        self._until_s = -math.inf

    def packet(self, now_s: float, step_s: float, lead: tuple[float, float], *, grip: bool) -> Packet:
        """`lead` is the target's over the arm, in metres and radians. `grip` holds Grip even with no motion."""
        key = self._key if now_s < self._until_s else ""
        wanted = key if key or grip else None
        if self._gripped_for not in (None, wanted) or step_s > _GAP_S:
            self._gripped_for, self._released_packets = None, 0
        if self._gripped_for is None:
            self._travel = 0.0
            if wanted is None or self._released_packets < _RELEASED_PACKETS:
                self._released_packets += 1
                return Packet()
            self._gripped_for = wanted
            return Packet(grip=True)

        # From half the greatest lead on, the hand slows down and waits for the arm.
        step_s *= min(max(2 - 2 * max(lead[0] / MAX_LEAD_M, lead[1] / MAX_LEAD_RAD), 0.0), 1.0)
        speed_m_s, speed_deg_s = SPEEDS[self.level]
        if key in _SHIFTS:
            self._travel += speed_m_s * step_s
            return Packet(grip=True, position=tuple((_SHIFTS[key] * self._travel).tolist()))
        if key in _TURNS:
            self._travel += math.radians(speed_deg_s) * step_s
            return Packet(grip=True, quaternion=to_quaternion(from_rotation_vector(_TURNS[key] * self._travel)))
        return Packet(grip=True)
