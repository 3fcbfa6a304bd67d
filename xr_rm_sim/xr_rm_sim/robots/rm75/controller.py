"""An RM75 controller on 127.0.0.1 that the real Robotic_Arm SDK connects to.

with Rm75Controller(generation=4) as controller:
    arm.rm_create_robot_arm("127.0.0.1", controller.port)
    controller.inject(modbus_delay_s=0.3)
    targets = [command.joints_deg for command in controller.received("movej_canfd")]

The SDK silently stops listening once one process has used five different feedback ports, so reuse one.
"""

import contextlib
import json
import math
import socket
import time
from collections import deque
from collections.abc import Sequence

from xr_rm_sim.robots.controller import Controller
from xr_rm_sim.robots.firmware import Ignored
from xr_rm_sim.robots.rm75.firmware import MODBUS_READS, MODBUS_WRITES, Rm75Firmware, written_values
from xr_rm_sim.robots.rm75.wire import Message
from xr_rm_sim.robots.servo import IdealPlant, Plant

_TICK_S = 0.005
_MODBUS_ROUND_TRIP_S = 0.06
_MAX_WAITING = 4096
_NOT_LOGGED = "get_arm_run_mode"  # An idle driver asks this every second, and it changes nothing.


class Rm75Controller(Controller[Rm75Firmware]):
    def __init__(
        self,
        joints_deg: Sequence[float] = (0, 30, 0, 60, 0, 90, 0),
        *,
        port: int = 0,
        generation: int = 3,
        variant: str = "B",
        lag_s: float = 0.03,
        plant: Plant | None = None,
    ) -> None:
        joints_rad = [math.radians(angle) for angle in joints_deg]
        firmware = Rm75Firmware(joints_rad, generation, variant, lag_s, plant or IdealPlant(), time.monotonic())
        super().__init__(firmware, _TICK_S, _MODBUS_ROUND_TRIP_S)
        self.port = self._listen(port)
        self._udp = self._resources.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        self._modbus_calls: deque[tuple[float, socket.socket, Message]] = deque(maxlen=64)
        self._waiting: deque[tuple[socket.socket, str]] = deque(maxlen=_MAX_WAITING)
        self._ticks = 0

    def register_writes(self) -> list[tuple[int, list[int]]]:
        """Each Modbus write asked for, as its address and one value a register, in either generation."""
        return [(entry.request["address"], written_values(entry.request)) for entry in self.received(*MODBUS_WRITES)]

    def _accept(self, listener: socket.socket) -> socket.socket:
        connection = super()._accept(listener)
        if self.faults.single_connection and len(self._unread) > 1:
            self._drop(connection)
        return connection

    def _consume(self, connection: socket.socket, data: bytes, time_ns: int) -> bytes:
        *lines, rest = data.split(b"\n")
        self._waiting.extend((connection, line.decode(errors="replace")) for line in lines if line.strip())
        self._take_waiting(time_ns)
        return rest

    def _take_waiting(self, time_ns: int) -> None:
        """A Modbus call holds up the requests behind it on its connection."""
        for _ in range(len(self._waiting)):
            connection, line = self._waiting.popleft()
            if any(self.faults.modbus_stalls_stream or caller is connection for _, caller, _ in self._modbus_calls):
                self._waiting.append((connection, line))
            else:
                self._take(connection, line, time_ns)

    def _take(self, connection: socket.socket, line: str, time_ns: int) -> None:
        try:
            request = json.loads(line)
            is_modbus = request["command"] in MODBUS_WRITES + MODBUS_READS
        except (ValueError, KeyError, TypeError):
            self._log.append((time_ns, '{"command":""}', f"unreadable: {line[:80]!r}"))
            return
        if is_modbus:
            self._modbus_calls.append((self._modbus_done_s(time_ns / 1e9), connection, request))
        ignored = "" if is_modbus else self._answer(connection, request, time_ns / 1e9)
        if request["command"] != _NOT_LOGGED:
            self._log.append((time_ns, line, ignored))

    def _answer(self, connection: socket.socket, request: Message, now_s: float) -> str:
        """Returns why the request was ignored, if it was."""
        try:
            reply = self._firmware.handle(request, now_s)
        except Ignored as reason:
            return str(reason)
        except (ValueError, KeyError, TypeError) as error:
            return f"malformed: {error!r}"
        if reply:
            with contextlib.suppress(OSError):  # The peer has gone, but its backlog still counts.
                connection.send(_encode(reply))
        return ""

    def _tick(self, now_s: float) -> None:
        while self._modbus_calls and self._modbus_calls[0][0] <= now_s:
            _, connection, request = self._modbus_calls.popleft()
            self._answer(connection, request, now_s)
        self._take_waiting(time.monotonic_ns())
        self._ticks += 1
        push = self._firmware.push
        if push["enable"] and self._ticks % push["cycle"] == 0:
            packet = self._firmware.feedback()
            if self._bad_packet_is_due():
                del packet["joint_status"]
            self._udp.sendto(_encode(packet), (push["ip"], push["port"]))


def _encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\r\n"
