"""Dobot's V3 TCP protocol: requests, replies and the feedback stream. Only this module uses mm and degrees."""

import math
import re
import struct
from dataclasses import dataclass

import numpy as np

from xr_rm_teleop.control.geometry import Array, Pose, from_rpy_deg, to_rpy_deg

PACKET_BYTES = 1440
_MAGIC, _MAGIC_AT = struct.pack("<Q", 0x0123456789ABCDEF), 48
_SIZE = struct.pack("<H", PACKET_BYTES)
_SLOWEST_CLOCK = 1.001  # the most that this computer's clock may gain on the controller's
_LONGEST_REPLY = 4096
_REPLY = re.compile(r"(-?\d+)\s*,\s*\{(.*?)\}\s*,\s*(\w+)\(", re.DOTALL)


def servo_p(pose: Pose) -> bytes:
    values = (*(pose.position * 1000).tolist(), *to_rpy_deg(pose.rotation))
    return f"ServoP({','.join(f'{value:.4f}' for value in values)})".encode()


@dataclass(frozen=True)
class Reply:
    code: int
    values: tuple[int, ...]
    name: str  # of the request, in lower case


class ReplyStream:
    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[Reply]:
        *whole, rest = (self._rest + data).split(b";")
        self._rest = rest[-_LONGEST_REPLY:]
        matches = (_REPLY.search(text[-_LONGEST_REPLY:].decode(errors="replace")) for text in whole)
        return [
            Reply(int(match[1]), tuple(map(int, re.findall(r"-?\d+", match[2]))), match[3].lower())
            for match in matches
            if match
        ]


@dataclass(frozen=True, eq=False)
class Report:
    """One feedback packet."""

    measured_ns: int
    mode: int
    model: int
    user_frame: int
    tool_frame: int
    queue_runs: bool
    payload_kg: float
    q: Array
    pose_mm_deg: tuple[float, ...]

    @property
    def pose(self) -> Pose:
        """Of the controller's current tool frame, in its current user frame."""
        return Pose(np.array(self.pose_mm_deg[:3]) / 1000, from_rpy_deg(*self.pose_mm_deg[3:]))


class FeedbackStream:
    """Whole packets from reads that split or join them anywhere. One for each connection."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._last: tuple[int, int] | None = None  # the controller's time in ms, and its stamp

    def feed(self, data: bytes, arrived_ns: int) -> list[Report]:
        self._bytes += data
        reports = []
        while (start := self._bytes.find(_MAGIC, _MAGIC_AT) - _MAGIC_AT) >= 0:
            del self._bytes[:start]
            if not self._bytes.startswith(_SIZE):
                del self._bytes[:1]
            elif len(self._bytes) < PACKET_BYTES:
                break
            else:
                report = self._read(bytes(self._bytes[:PACKET_BYTES]), arrived_ns)
                del self._bytes[:PACKET_BYTES]
                if all(map(math.isfinite, (*report.q.tolist(), *report.pose_mm_deg))):
                    reports.append(report)
        del self._bytes[:-PACKET_BYTES]
        return reports

    def _read(self, packet: bytes, arrived_ns: int) -> Report:
        mode, controller_ms = struct.unpack_from("<QQ", packet, 24)
        return Report(
            measured_ns=self._stamp(controller_ms, arrived_ns),
            mode=mode,
            model=packet[1031],
            user_frame=packet[1012],
            tool_frame=packet[1013],
            queue_runs=bool(packet[1014]),
            payload_kg=struct.unpack_from("<d", packet, 1168)[0],
            q=np.radians(struct.unpack_from("<6d", packet, 432)),
            pose_mm_deg=struct.unpack_from("<6d", packet, 624),
        )

    def _stamp(self, controller_ms: int, arrived_ns: int) -> int:
        """The controller's time on our clock. The fastest packets set the offset, so a delayed one reads as old."""
        stamp_ns = arrived_ns
        if self._last and (step_ms := controller_ms - self._last[0]) > 0:
            stamp_ns = min(arrived_ns, self._last[1] + round(step_ms * 1e6 * _SLOWEST_CLOCK))
        self._last = controller_ms, stamp_ns
        return stamp_ns
