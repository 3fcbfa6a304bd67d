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
import selectors
import socket
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import validate
from xr_rm_sim.faults import ArmFaults
from xr_rm_sim.rm75_firmware import MODBUS_READS, MODBUS_WRITES, Ignored, Rm75Firmware, written_values
from xr_rm_sim.rm75_wire import Message
from xr_rm_sim.servo import IdealPlant, Plant

LogEntry = tuple[int, str, str]
"""The time, the line, and why it was ignored."""

_TICK_S = 0.005
_MODBUS_ROUND_TRIP_S = 0.01
_MAX_LINE_BYTES = 65536
_LOG_LENGTH = 30_000  # Over five minutes at 90 Hz.


@dataclass(frozen=True)
class Received:
    time_ns: int
    """CLOCK_MONOTONIC when the controller read it."""
    request: Message
    ignored: str = ""
    """Why it had no effect, if it had none."""

    @property
    def command(self) -> str:
        return str(self.request["command"])

    @property
    def joints_deg(self) -> list[float]:
        return [value / 1000 for value in self.request["joint"]]


def parse_log(log: Sequence[LogEntry], commands: Sequence[str]) -> list[Received]:
    entries = (Received(time_ns, json.loads(line), ignored) for time_ns, line, ignored in log)
    return [entry for entry in entries if not commands or entry.command in commands]


class Rm75Controller:
    """Listens from the moment it is made, and serves on its own thread inside `with`. Port 0 takes a free one."""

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
        self._firmware = Rm75Firmware(joints_rad, generation, variant, lag_s, plant or IdealPlant(), time.monotonic())
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise Refusal(f"the emulated arm cannot listen on port {port} ({error}); choose another") from error
        self.port: int = self._listener.getsockname()[1]
        self._udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._unread: dict[socket.socket, bytes] = {}
        self._modbus_calls: deque[tuple[float, socket.socket, Message]] = deque(maxlen=64)
        # Kept as text, which gives the garbage collector nothing to pause over.
        self._log: deque[LogEntry] = deque(maxlen=_LOG_LENGTH)
        self._ticks = 0
        self._bad_packets_owed = 0.0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name=f"rm75:{self.port}", daemon=True)

    def __enter__(self) -> "Rm75Controller":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(5)
        for resource in (*self._unread, self._listener, self._udp):
            resource.close()
        self._selector.close()

    @property
    def joints_deg(self) -> list[float]:
        """Where the arm is."""
        return [math.degrees(angle) for angle in self._firmware.measured.joints_rad]

    @property
    def opening(self) -> float:
        """Where the fingers are: 0 closed, 1 open. They start half open."""
        return self._firmware.measured.opening

    @property
    def faults(self) -> ArmFaults:
        return self._firmware.faults

    def inject(self, **faults: Any) -> None:
        """Change these fields of ArmFaults and keep the others."""
        with self._lock:
            self._firmware.faults = validate(ArmFaults, self.faults.model_dump() | faults)

    def clear(self) -> None:
        self.inject(**ArmFaults().model_dump())

    def disconnect(self) -> None:
        """Close every connection, as a restarting controller does."""
        with self._lock:
            for connection in self._unread:
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def log(self, since_ns: int = 0) -> list[LogEntry]:
        return [entry for entry in self._log.copy() if entry[0] >= since_ns]

    def received(self, *commands: str, since_ns: int = 0) -> list[Received]:
        """Requests with these names, or all of them, oldest first."""
        return parse_log(self.log(since_ns), commands)

    def register_writes(self) -> list[tuple[int, list[int]]]:
        """Each Modbus write asked for, as its address and one value a register, in either generation."""
        return [(entry.request["address"], written_values(entry.request)) for entry in self.received(*MODBUS_WRITES)]

    def _serve(self) -> None:
        due_s = time.monotonic()
        while not self._closing.is_set():
            wait_s = max(due_s - time.monotonic(), 0.0)
            if self.faults.link_silent:
                time.sleep(wait_s)
                ready = []
            else:
                ready = [key.fileobj for key, _ in self._selector.select(wait_s)]
            with self._lock:
                if not self.faults.link_silent:
                    # Oldest connection first, so that a backlog comes before what followed it.
                    for connection in [connection for connection in self._unread if connection in ready]:
                        self._read(connection)
                    if self._listener in ready:
                        self._accept()
                if (now_s := time.monotonic()) >= due_s:
                    due_s = max(due_s + _TICK_S, now_s)
                    self._tick(now_s)

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._selector.register(connection, selectors.EVENT_READ)
        self._unread[connection] = b""

    def _read(self, connection: socket.socket) -> None:
        try:
            data = connection.recv(1 << 18)
        except ConnectionError:
            data = b""
        *lines, self._unread[connection] = (self._unread[connection] + data).split(b"\n")
        time_ns = time.monotonic_ns()
        for line in (line.decode(errors="replace") for line in lines if line.strip()):
            try:
                request = json.loads(line)
                is_modbus = request["command"] in MODBUS_WRITES + MODBUS_READS
            except (ValueError, KeyError, TypeError):
                self._log.append((time_ns, '{"command":""}', f"unreadable: {line[:80]!r}"))
                continue
            if is_modbus:
                done_s = time_ns / 1e9 + _MODBUS_ROUND_TRIP_S + self.faults.modbus_delay_s
                self._modbus_calls.append((done_s, connection, request))
            self._log.append((time_ns, line, "" if is_modbus else self._answer(connection, request, time_ns / 1e9)))
        if not data or len(self._unread[connection]) > _MAX_LINE_BYTES:
            self._selector.unregister(connection)
            del self._unread[connection]
            connection.close()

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
        self._firmware.advance(now_s)
        if self.faults.link_silent:
            return
        while self._modbus_calls and self._modbus_calls[0][0] <= now_s:
            _, connection, request = self._modbus_calls.popleft()
            self._answer(connection, request, now_s)
        self._ticks += 1
        push = self._firmware.push
        if push["enable"] and self._ticks % push["cycle"] == 0:
            packet = self._firmware.feedback()
            self._bad_packets_owed += self.faults.bad_feedback
            if self._bad_packets_owed >= 1:
                self._bad_packets_owed -= 1
                del packet["joint_status"]
            self._udp.sendto(_encode(packet), (push["ip"], push["port"]))


def _encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\r\n"
