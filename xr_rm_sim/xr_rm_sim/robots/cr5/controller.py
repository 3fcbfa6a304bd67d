"""A Dobot CR5 controller on 127.0.0.1 that speaks the V3 TCP protocol.

with Cr5Controller(servo_replies=False) as controller:
    driver.connect("127.0.0.1", controller.port, controller.motion_port, controller.feedback_port)
    controller.inject(modbus_delay_s=0.035, feedback_chunk_bytes=1439)
    poses = [command.arguments for command in controller.received("ServoP")]

It starts disabled, unless told otherwise. Poses are the flange's until `SetTool` and `Tool` choose another frame.
"""

import contextlib
import json
import math
import socket
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from xr_rm_sim.robots.controller import Controller
from xr_rm_sim.robots.cr5 import wire
from xr_rm_sim.robots.cr5.firmware import MODBUS_CALLS, MOVES, STREAMED, Cr5Firmware
from xr_rm_sim.robots.cr5.wire import Rejected, Request
from xr_rm_sim.robots.firmware import Ignored
from xr_rm_sim.robots.servo import IdealPlant, Plant

_TICK_S = 0.008
_MODBUS_ROUND_TRIP_S = 0.01
_MAX_WAITING = 4096
_MAX_UNSENT_BYTES = 1 << 20


@dataclass
class _Peer:
    port: int
    waiting: deque[tuple[int, Request]] = field(default_factory=lambda: deque(maxlen=_MAX_WAITING))
    """A connection's requests are answered in order, so a Modbus call holds up those behind it."""
    modbus_done_s: float | None = None
    unsent: bytearray = field(default_factory=bytearray)


class Cr5Controller(Controller[Cr5Firmware]):
    """Generation 4 has no motion port and no `ResetRobot`: enough of V4 for a driver to recognise it."""

    def __init__(
        self,
        joints_deg: Sequence[float] = (0, 0, -90, 0, 90, 0),
        *,
        port: int = 0,
        motion_port: int = 0,
        feedback_port: int = 0,
        generation: int = 3,
        servo_replies: bool = True,
        enabled: bool = False,
        lag_s: float = 0.03,
        plant: Plant | None = None,
    ) -> None:
        joints_rad = [math.radians(angle) for angle in joints_deg]
        firmware = Cr5Firmware(joints_rad, generation, lag_s, plant or IdealPlant(), time.monotonic())
        super().__init__(firmware, _TICK_S, _MODBUS_ROUND_TRIP_S)
        self._firmware.enabled = enabled
        self.port = self._listen(port)
        self.motion_port = self._listen(motion_port, refusing=generation == 4)
        self.feedback_port = self._listen(feedback_port)
        self._servo_replies = servo_replies
        self._peers: dict[socket.socket, _Peer] = {}

    @property
    def mode(self) -> int:
        """RobotMode: 4 disabled, 5 idle, 7 running, 9 alarm."""
        return self._firmware.mode

    @property
    def open_masters(self) -> int:
        """Of five. Closing a connection frees none."""
        return len(self._firmware.masters)

    def register_writes(self) -> list[tuple[int, list[int]]]:
        """Each Modbus write carried out, as its address and one value a register."""
        writes = (entry.arguments for entry in self.received("SetHoldRegs") if not entry.ignored)
        return [(int(write[1]), [int(value) for value in write[3 : 3 + int(write[2])]]) for write in writes]

    def _accept(self, listener: socket.socket) -> socket.socket:
        connection = super()._accept(listener)
        self._peers[connection] = _Peer(listener.getsockname()[1])
        return connection

    def _drop(self, connection: socket.socket) -> None:
        super()._drop(connection)
        del self._peers[connection]

    def _consume(self, connection: socket.socket, data: bytes, time_ns: int) -> bytes:
        *texts, rest = data.split(b")")
        if (peer := self._peers[connection]).port != self.feedback_port:
            for text in texts:
                peer.waiting.append((time_ns, Request.parse(text.decode(errors="replace").strip() + ")")))
            self._work(peer, time_ns / 1e9)
            self._flush(connection, peer)
        return rest

    def _tick(self, now_s: float) -> None:
        packet = self._firmware.feedback(time.time())
        if self._bad_packet_is_due():
            packet[wire.MAGIC_OFFSET] ^= 0xFF
        for connection, peer in list(self._peers.items()):
            if peer.port == self.feedback_port:
                peer.unsent += packet
                self._flush(connection, peer, self.faults.feedback_chunk_bytes)
            else:
                self._work(peer, now_s)
                self._flush(connection, peer)
            if len(peer.unsent) > _MAX_UNSENT_BYTES:
                self._drop(connection)

    def _flush(self, connection: socket.socket, peer: _Peer, chunk_bytes: int = 1) -> None:
        if size := len(peer.unsent) - len(peer.unsent) % chunk_bytes:
            with contextlib.suppress(OSError):  # The peer has gone, or is not reading.
                del peer.unsent[: connection.send(peer.unsent[:size])]

    def _work(self, peer: _Peer, now_s: float) -> None:
        while peer.waiting:
            name = self._firmware.name_of(peer.waiting[0][1])
            if name in MODBUS_CALLS:
                peer.modbus_done_s = peer.modbus_done_s or self._modbus_done_s(now_s)
                if now_s < peer.modbus_done_s:
                    return
                peer.modbus_done_s = None
            elif name == "Sync" and self.mode == wire.RUNNING:
                return
            self._answer(peer, name, *peer.waiting.popleft(), now_s)

    def _answer(self, peer: _Peer, name: str, time_ns: int, request: Request, now_s: float) -> None:
        logged = {"command": name, "arguments": request.arguments, "options": request.options, "text": request.text}
        ignored = ""
        try:
            values = self._firmware.handle(request, now_s, on_motion_port=peer.port == self.motion_port)
        except Ignored as reason:
            ignored = str(reason)
            reply = request.reply(reason.code if isinstance(reason, Rejected) else wire.FAILED)
        else:
            reply = request.reply(0, values)
            if name in MOVES:
                logged["joint"] = [math.degrees(angle) * 1000 for angle in self._firmware.target_rad]
        self._log.append((time_ns, json.dumps(logged), ignored))
        if self._servo_replies or name not in STREAMED:
            peer.unsent += reply
