"""Which of the headset's values become packets, and what the operator is told about the rest."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from xr_rm_teleop.input.packet import BadPacket, Packet
from xr_rm_teleop.input.pico.settings import BridgeSettings, Thresholds

GONE_NS = 500_000_000
_AFTER_A_NS = 100_000_000
_DECIMAL_COMMA = "the headset sends its poses with a decimal comma; set its language to English, and restart its app"
_STOPPED_BY_A = 'the headset stopped sending when A was pressed; in its app, untick "Switch w/ A Button" and tick Send'


class Reading(NamedTuple):
    """One controller, as the SDK holds it."""

    pose: Sequence[float]  # x, y, z, qx, qy, qz, qw
    grip: float
    trigger: float
    primary: bool
    secondary: bool
    axis: Sequence[float]


class HysteresisButton:
    """Hysteresis, so that a finger resting at a threshold makes one press."""

    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self._down = False

    def update(self, value: float) -> bool:
        self._down = value > self._thresholds.release if self._down else value >= self._thresholds.press
        return self._down


class Controller:
    """The SDK repeats its last values for ever, a held Grip included. Only those that are seen to change are live."""

    def __init__(self, hand: str, settings: BridgeSettings) -> None:
        self.hand = hand
        self.live_ns = -math.inf
        self._grip, self._trigger = HysteresisButton(settings.grip), HysteresisButton(settings.trigger)
        self._stamp_ns = 0
        self._pose: Sequence[float] | None = None

    def packet(self, stamp_ns: int, reading: Reading, now_ns: int) -> Packet | None:
        # With controller tracking off the timestamp goes on, so the pose must change too. A tracked one always does.
        if stamp_ns == self._stamp_ns or reading.pose == self._pose:
            return None
        if not _is_pose(reading.pose):
            return None
        first, self._stamp_ns, self._pose = self._pose is None, stamp_ns, reading.pose
        if first:
            return None
        self.live_ns = now_ns
        return self._packet(stamp_ns, reading)

    def resting_packet(self, stamp_ns: int, reading: Reading) -> Packet | None:
        """For a frozen pose whose buttons are known to be live. None under Grip, so that the arm stops and stays so."""
        if reading.pose != self._pose or self._grip.update(reading.grip):
            return None
        return self._packet(stamp_ns, reading)

    def _packet(self, stamp_ns: int, reading: Reading) -> Packet:
        return Packet(
            hand=self.hand,
            grip=self._grip.update(reading.grip),
            trigger=float(self._trigger.update(reading.trigger)),
            primary=reading.primary,
            secondary=reading.secondary,
            axis=tuple(min(max(value, -1.0), 1.0) if math.isfinite(value) else 0.0 for value in reading.axis),
            position=tuple(reading.pose[:3]),
            quaternion=tuple(reading.pose[3:]),
            stamp_ns=stamp_ns,
        )


class Headset:
    """Both controllers. One thread hands in the messages, and any may ask for the state."""

    def __init__(self, settings: BridgeSettings) -> None:
        self._controllers = [Controller(hand, settings) for hand in ("left", "right")]
        self._heard_ns = -math.inf
        self._a_down_ns = -math.inf
        self._decimal_comma = False

    def packets(self, stamp_ns: int, readings: Mapping[str, Reading], now_ns: int) -> list[Packet]:
        """For one new message, with its readings by hand."""
        self._heard_ns = now_ns
        self._decimal_comma = any(_has_decimal_comma(reading.pose) for reading in readings.values())
        if readings["right"].primary:
            self._a_down_ns = now_ns
        live = {each.hand: each.packet(stamp_ns, readings[each.hand], now_ns) for each in self._controllers}
        if not any(live.values()):
            return []
        # A message has both controllers or neither. So while one pose changes, the other's buttons are live too.
        packets = (live[each.hand] or each.resting_packet(stamp_ns, readings[each.hand]) for each in self._controllers)
        return [packet for packet in packets if packet]

    def silent(self, now_ns: int) -> bool:
        return now_ns - self._heard_ns > GONE_NS

    def state(self, now_ns: int, why_silent: Callable[[], str]) -> str:
        """What to tell the operator."""
        if self.silent(now_ns):
            return _STOPPED_BY_A if self._heard_ns < self._a_down_ns + _AFTER_A_NS else why_silent()
        if self._decimal_comma:
            return _DECIMAL_COMMA
        frozen = [each.hand for each in self._controllers if now_ns - each.live_ns > GONE_NS]
        if not frozen:
            return "the headset is sending both controllers"
        if len(frozen) == 1:
            remedy = "to drive with it, wake it and hold it in view"
            return f"the headset is sending, but its {frozen[0]} controller is not tracked; {remedy}"
        return "the headset is sending, but no controller is tracked; wake them, and tick Controller in its app"


def _is_pose(pose: Sequence[float]) -> bool:
    try:
        Packet(position=tuple(pose[:3]), quaternion=tuple(pose[3:])).check()
    except BadPacket:
        return False
    return True


def _has_decimal_comma(pose: Sequence[float]) -> bool:
    """The SDK splits a pose at each comma, so "-0,25,1,5" becomes -0, 25, 1 and 5.

    Only the digits of a number with an exponent are then not whole.
    """
    return sum(value % 1 == 0 for value in pose) >= 4 and max(pose) > 1 and not _is_pose(pose)
