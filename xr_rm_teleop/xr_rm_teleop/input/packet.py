"""The UDP packet: one controller's state as a JSON object."""

import json
import math
from dataclasses import dataclass
from typing import Any

MAX_PACKET_BYTES = 8192
_MAX_DISTANCE_M = 1000.0
_MAX_INTEGER_CHARACTERS = 20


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
    stamp_ns: int = 0
    """The sender's clock when the pose was sampled, of any epoch; 0 if it gave none."""
    arrived_ns: int | None = None
    """Teleop's clock when the receiver had the packet, if that is known. It is not sent."""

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
    if packet.stamp_ns:
        fields["stamp_ns"] = packet.stamp_ns
    return json.dumps(fields).encode()


def parse_packet(data: bytes) -> Packet:
    """Grip, Trigger and the pose must be right. A missing or malformed axis, button or stamp is left out."""
    if len(data) > MAX_PACKET_BYTES:
        raise BadPacket(f"{len(data)} bytes, limit {MAX_PACKET_BYTES}; send one controller in each packet")
    try:
        fields = json.loads(data, parse_int=_integer)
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
        trigger=min(max(float(fields["trigger"]), 0.0), 1.0),
        primary=buttons.get("primary") is True,
        secondary=buttons.get("secondary") is True,
        axis=tuple(min(max(value, -1.0), 1.0) for value in _numbers(fields.get("axis"), 2)) or (0.0, 0.0),
        position=position,
        quaternion=quaternion,
        stamp_ns=_stamp_ns(fields.get("stamp_ns")),
    )
    packet.check()
    return packet


def _integer(text: str) -> int | float:
    """Exact, as a stamp needs. A huge one is read as a float, and so may be infinite like any other huge number."""
    return int(text) if len(text) <= _MAX_INTEGER_CHARACTERS else float(text)


def _stamp_ns(value: Any) -> int:
    return int(value) if _numbers([value], 1) and abs(value) < 2**63 else 0


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    """Empty unless `values` is a list of `count` finite numbers."""
    if not isinstance(values, list) or len(values) != count:
        return ()
    finite = all(type(value) in (int, float) and math.isfinite(value) for value in values)
    return tuple(map(float, values)) if finite else ()
