"""Which of the headset's values become packets, and what the operator is told about the rest."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xr_rm_teleop.input.packet import BadPacket, Packet
from xr_rm_teleop.input.pico.settings import BridgeSettings, Thresholds

GONE_NS = 500_000_000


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
        position, quaternion = tuple(reading.pose[:3]), tuple(reading.pose[3:])
        try:
            Packet(position=position, quaternion=quaternion).check()
        except BadPacket:
            return None
        first, self._stamp_ns, self._pose = self._pose is None, stamp_ns, reading.pose
        if first:
            return None
        self.live_ns = now_ns
        return Packet(
            hand=self.hand,
            grip=self._grip.update(reading.grip),
            trigger=float(self._trigger.update(reading.trigger)),
            primary=reading.primary,
            secondary=reading.secondary,
            axis=tuple(min(max(value, -1.0), 1.0) if math.isfinite(value) else 0.0 for value in reading.axis),
            position=position,
            quaternion=quaternion,
            stamp_ns=stamp_ns,
        )


def headset_state(live_ns: Mapping[str, float], now_ns: int) -> str:
    """For a headset that is sending, given when each hand was last live."""
    frozen = [hand for hand, last_ns in live_ns.items() if now_ns - last_ns > GONE_NS]
    if not frozen:
        return "the headset is sending both controllers"
    if len(frozen) == 1:
        return f"the headset is sending, but its {frozen[0]} controller is not tracked; wake it and hold it in view"
    return "the headset is sending, but no controller is tracked; wake them, and turn on controller tracking in its app"
