"""What the emulated controllers share: TCP ports on 127.0.0.1, a clock, faults and a log of requests."""

import contextlib
import json
import math
import selectors
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import validate
from xr_rm_sim.faults import ArmFaults
from xr_rm_sim.robots.firmware import Firmware

F = TypeVar("F", bound=Firmware)
C = TypeVar("C", bound="Controller[Any]")
LogEntry = tuple[int, str, str]
"""The time, the request as JSON, and why it was ignored."""

_MAX_REQUEST_BYTES = 65536
_LOG_LENGTH = 30_000  # Over five minutes at 90 Hz.


@dataclass(frozen=True)
class Received:
    time_ns: int
    """CLOCK_MONOTONIC when the controller read it."""
    request: dict[str, Any]
    ignored: str = ""
    """Why it had no effect, if it had none."""

    @property
    def command(self) -> str:
        return str(self.request["command"])

    @property
    def joints_deg(self) -> list[float]:
        """The target of a motion. On a CR5, as its own inverse kinematics solved it."""
        return [value / 1000 for value in self.request["joint"]]

    @property
    def arguments(self) -> list[float | str]:
        """Of a CR5's request, without braces: a ServoP's are x, y, z in mm and rx, ry, rz in degrees."""
        return list(self.request["arguments"])


def parse_log(log: Sequence[LogEntry], commands: Sequence[str]) -> list[Received]:
    entries = (Received(time_ns, json.loads(line), ignored) for time_ns, line, ignored in log)
    return [entry for entry in entries if not commands or entry.command in commands]


class Controller(ABC, Generic[F]):
    """Listens from the moment it is made, and serves on its own thread inside `with`. Port 0 takes a free one."""

    def __init__(self, firmware: F, tick_s: float, modbus_round_trip_s: float) -> None:
        self._firmware, self._tick_s, self._modbus_round_trip_s = firmware, tick_s, modbus_round_trip_s
        self._resources = contextlib.ExitStack()
        self._selector = self._resources.enter_context(selectors.DefaultSelector())
        self._listeners: list[socket.socket] = []
        self._unread: dict[socket.socket, bytes] = {}
        # Kept as text, which gives the garbage collector nothing to pause over.
        self._log: deque[LogEntry] = deque(maxlen=_LOG_LENGTH)
        self._bad_packet_fraction = 0.0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name=type(self).__name__, daemon=True)

    def __enter__(self: C) -> C:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(5)
        for connection in self._unread:
            connection.close()
        self._resources.close()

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
        with self._lock:  # a request is answered before it is logged
            entries = self._log.copy()
        return [entry for entry in entries if entry[0] >= since_ns]

    def received(self, *commands: str, since_ns: int = 0) -> list[Received]:
        """Requests with these names, or all of them, oldest first."""
        return parse_log(self.log(since_ns), commands)

    @abstractmethod
    def _consume(self, connection: socket.socket, data: bytes, time_ns: int) -> bytes:
        """Take the whole requests in `data`, and return the rest."""

    @abstractmethod
    def _tick(self, now_s: float) -> None:
        """Send what has become due."""

    def _listen(self, port: int, *, refusing: bool = False) -> int:
        """A refusing port is held, so that nothing else answers there."""
        listener = self._resources.enter_context(socket.socket())
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(("127.0.0.1", port))
            if not refusing:
                listener.listen()
                self._selector.register(listener, selectors.EVENT_READ)
                self._listeners.append(listener)
        except OSError as error:
            self._resources.close()
            raise Refusal(f"the emulated arm cannot listen on port {port} ({error}); choose another") from error
        return int(listener.getsockname()[1])

    def _modbus_done_s(self, start_s: float) -> float:
        return start_s + self._modbus_round_trip_s + self.faults.modbus_delay_s

    def _bad_packet_is_due(self) -> bool:
        due, self._bad_packet_fraction = divmod(self._bad_packet_fraction + self.faults.bad_feedback, 1)
        return bool(due)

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
                    for listener in self._listeners:
                        if listener in ready:
                            self._accept(listener)
                if (now_s := time.monotonic()) >= due_s:
                    due_s = max(due_s + self._tick_s, now_s)
                    self._firmware.advance(now_s)
                    if not self.faults.link_silent:
                        self._tick(now_s)

    def _accept(self, listener: socket.socket) -> socket.socket:
        connection, _ = listener.accept()
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._selector.register(connection, selectors.EVENT_READ)
        self._unread[connection] = b""
        return connection

    def _read(self, connection: socket.socket) -> None:
        try:
            data = connection.recv(1 << 18)
        except ConnectionError:
            data = b""
        self._unread[connection] = self._consume(connection, self._unread[connection] + data, time.monotonic_ns())
        if not data or len(self._unread[connection]) > _MAX_REQUEST_BYTES:
            self._drop(connection)

    def _drop(self, connection: socket.socket) -> None:
        self._selector.unregister(connection)
        del self._unread[connection]
        connection.close()
