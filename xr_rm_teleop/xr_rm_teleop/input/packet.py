"""The UDP packet: one controller's state as a JSON object."""

import json
import math
from dataclasses import dataclass
from typing import Any

MAX_PACKET_BYTES = 8192
_MAX_DISTANCE_M = 1000.0


class BadPacket(ValueError):
    """The packet is dropped whole."""


@dataclass(frozen=True)
class Packet:
    hand: str = "right"
    grip: bool = False
    trigger: float = 0.0
    primary: bool = False
    secondary: bool = False
    axis: tuple[float, ...] = (0.0, 0.0)
    position: tuple[float, ...] = (0.0, 0.0, 0.0)
    quaternion: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)

    def check(self) -> None:
        """Raise BadPacket unless the values can be acted on. The comparisons are written so that NaN fails them."""
        if not math.hypot(*self.position) <= _MAX_DISTANCE_M:
            raise BadPacket(f"pos is {self.position}; send finite metres, within {_MAX_DISTANCE_M:g} of the origin")
        if not 0.5 <= math.hypot(*self.quaternion) <= 2:
            raise BadPacket(f"quat is {self.quaternion}, not of length 1; is the controller awake and tracked?")
        if not (0 <= self.trigger <= 1 and all(-1 <= value <= 1 for value in self.axis)):
            raise BadPacket(f"trigger is {self.trigger} and axis {self.axis}; send 0 to 1, and -1 to 1")


def encode_packet(packet: Packet) -> bytes:
    fields = {
        "hand": packet.hand,
        "grip": packet.grip,
        "trigger": packet.trigger,
        "axis": packet.axis,
        "buttons": {"primary": packet.primary, "secondary": packet.secondary},
        "pos": packet.position,
        "quat": packet.quaternion,
    }
    return json.dumps(fields).encode()


def parse_packet(data: bytes) -> Packet:
    """Grip, Trigger and the pose must be right. A missing or malformed axis or button reads as at rest."""
    if len(data) > MAX_PACKET_BYTES:
        raise BadPacket(f"{len(data)} bytes, limit {MAX_PACKET_BYTES}; send one controller in each packet")
    try:
        # Integers are read as floats, so that a huge one is infinite like any other huge number.
        fields = json.loads(data, parse_int=float)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise BadPacket(f"{data[:40]!r} does not begin one whole JSON object")

    hand, grip, trigger = fields.get("hand", "right"), fields.get("grip"), fields.get("trigger")
    position, quaternion = _numbers(fields.get("pos"), 3), _numbers(fields.get("quat"), 4)
    for key, valid, wanted in (
        ("hand", hand in ("left", "right"), '"left" or "right"'),
        ("grip", isinstance(grip, bool), "true or false, without quotes"),
        ("trigger", _numbers([trigger], 1), "a number from 0 to 1"),
        ("pos", position, "3 finite numbers"),
        ("quat", quaternion, "4 finite numbers"),
    ):
        if not valid:
            got = f"{fields[key]!a:.60}" if key in fields else "missing"
            raise BadPacket(f"{key} is {got}; send {wanted}")

    buttons = fields["buttons"] if isinstance(fields.get("buttons"), dict) else {}
    packet = Packet(
        hand=hand,
        grip=grip is True,
        trigger=min(max(fields["trigger"], 0.0), 1.0),
        primary=buttons.get("primary") is True,
        secondary=buttons.get("secondary") is True,
        axis=tuple(min(max(value, -1.0), 1.0) for value in _numbers(fields.get("axis"), 2)) or (0.0, 0.0),
        position=position,
        quaternion=quaternion,
    )
    packet.check()
    return packet


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    """Empty unless `values` is a list of `count` finite numbers."""
    if not isinstance(values, list) or len(values) != count:
        return ()
    return tuple(values) if all(isinstance(value, float) and math.isfinite(value) for value in values) else ()
