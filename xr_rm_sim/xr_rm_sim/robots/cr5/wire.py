"""The CR5 controller's text requests and its binary feedback packet."""

import math
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from xr_rm_sim.robots.cr5.kinematics import Frame, pose_of, quaternion_of
from xr_rm_sim.robots.firmware import Ignored

PACKET_BYTES = 1440
MAGIC_OFFSET = 48
DISABLED, IDLE, RUNNING, ALARM = 4, 5, 7, 9
FAILED, UNKNOWN_COMMAND = -1, -10000

_WRONG_COUNT, _WRONG_TYPE, _OUT_OF_RANGE = -20000, -30000, -40000
_MAGIC = 0x0123456789ABCDEF
_MODEL = 5
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")


class Rejected(Ignored):
    """Answered with this code. Any other Ignored is answered with FAILED."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code


@dataclass(frozen=True)
class Request:
    text: str
    name: str
    arguments: list[float | str]
    """Without braces. Options such as `SpeedJ=20` are kept apart."""
    options: dict[str, float | str]

    @classmethod
    def parse(cls, text: str) -> "Request":
        name, _, inside = text.removesuffix(")").partition("(")
        words = [word.strip("{} ") for word in inside.split(",")] if inside.strip() else []
        options = {key.strip().lower(): _value(rest) for key, is_option, rest in map(_split, words) if is_option}
        return cls(text, name.strip(), [_value(word) for word in words if "=" not in word], options)

    def expect(self, *counts: int) -> None:
        if len(self.arguments) not in counts:
            raise Rejected(_WRONG_COUNT, f"{len(self.arguments)} arguments, need {' or '.join(map(str, counts))}")

    def number(self, index: int, low: float = -1e6, high: float = 1e6) -> float:
        if index >= len(self.arguments):
            raise Rejected(_WRONG_COUNT, f"argument {index + 1} is missing")
        if isinstance(value := self.arguments[index], str):
            raise Rejected(_WRONG_TYPE - index - 1, f"argument {index + 1} is {value!r:.40}, not a number")
        if not low <= value <= high:
            raise Rejected(_OUT_OF_RANGE - index - 1, f"argument {index + 1} is {value:g}, need {low:g} to {high:g}")
        return value

    def integer(self, index: int, low: int, high: int) -> int:
        if (value := self.number(index, low, high)) % 1:
            raise Rejected(_WRONG_TYPE - index - 1, f"argument {index + 1} is {value:g}, not a whole number")
        return int(value)

    def six(self, first: int = 0) -> list[float]:
        self.expect(first + 6)
        return [self.number(first + index) for index in range(6)]

    def reply(self, code: int, values: Sequence[object] = ()) -> bytes:
        listed = ",".join(f"{value:f}" if isinstance(value, float) else str(value) for value in values)
        return f"{code},{{{listed.replace(' ', '')}}},{self.text};".encode()


def _split(word: str) -> tuple[str, str, str]:
    return word.partition("=")


def _value(word: str) -> float | str:
    return float(word) if _NUMBER.fullmatch(word.strip()) else word


def feedback(
    *,
    mode: int,
    unix_s: float,
    tool_index: int,
    queue_runs: bool,
    payload_kg: float,
    target_rad: Sequence[float],
    actual_rad: Sequence[float],
    speeds_rad_s: Sequence[float],
    target: Frame,
    actual: Frame,
) -> bytearray:
    packet = bytearray(PACKET_BYTES)
    struct.pack_into("<H", packet, 0, PACKET_BYTES)
    struct.pack_into("<2Q", packet, 24, mode, round(unix_s * 1000))
    struct.pack_into("<Q", packet, MAGIC_OFFSET, _MAGIC)
    for offset, radians in ((192, target_rad), (432, actual_rad), (480, speeds_rad_s)):
        struct.pack_into("<6d", packet, offset, *map(math.degrees, radians))
    struct.pack_into("<6d", packet, 624, *pose_of(actual))
    struct.pack_into("<6d", packet, 768, *pose_of(target))
    packet[1013:1015] = (tool_index, queue_runs)
    struct.pack_into("<d", packet, 1168, payload_kg)
    packet[1026:1032] = (mode in (IDLE, RUNNING), 0, mode == RUNNING, mode == ALARM, 0, _MODEL)
    struct.pack_into("<4d", packet, 1384, *quaternion_of(actual))
    return packet
