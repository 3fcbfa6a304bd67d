"""One connection to a Dobot controller's three ports. No write waits, and no reply is waited for under a lock."""

import contextlib
import select
import socket
import struct
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from act_lifecycle.errors import Refusal
from xr_rm_teleop.robots.cr5.protocol import FeedbackStream, Reply, ReplyStream, Report
from xr_rm_teleop.robots.devices import ArmSettings

ANSWER_S = 2.0
_CONNECT_S = 1.0
_SILENCE_NS = 1_000_000_000  # after this long without feedback, the driver reconnects
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


@dataclass(frozen=True)
class _Request:
    name: str
    deadline_s: float
    reply: Future[Reply] = field(default_factory=Future)


class DobotLink:
    """One thread calls `poll` and `close`; any may call `servo` and `ask`. Every failure is a Refusal."""

    def __init__(self, settings: ArmSettings) -> None:
        self._address = str(settings.address)
        self.report: Report | None = None
        self.refused_code = 0  # of a target; whoever reads it resets it
        self._feedback, self._replies, self._motion_replies = FeedbackStream(), ReplyStream(), ReplyStream()
        self._requests: list[_Request] = []
        self._asking, self._sending = threading.Lock(), threading.Lock()
        self._broken = False
        with contextlib.ExitStack() as sockets:
            self._dashboard = self._connect(sockets, settings.port, "check address, cable, power and TCP/IP mode")
            self._motion = self._connect(
                sockets,
                settings.motion_port,
                f"as port {settings.port} answers, this is a V4 controller or one that is still starting, "
                "and only V3 is supported",
            )
            self._stream = self._connect(sockets, settings.feedback_port or 0, "it needs firmware 3.5.2 or later")
            self._sockets = sockets.pop_all()
        self._opened_ns = time.monotonic_ns()

    def servo(self, request: bytes) -> bool:
        with self._sending:
            return self._write(self._motion, request)

    def ask(self, request: str, timeout_s: float = ANSWER_S) -> Future[Reply]:
        """Sent at once, even with others unanswered. A reply that is overdue ends the link, and with it the wait."""
        with self._asking:
            # The controller may answer in turn, so this timeout starts when those of the earlier requests end.
            turn_s = max([time.monotonic(), *(ahead.deadline_s for ahead in self._requests)])
            waiting = _Request(request.partition("(")[0], turn_s + timeout_s)
            if self._write(self._dashboard, request.encode()):
                self._requests.append(waiting)
            else:
                waiting.reply.set_exception(Refusal("the arm is not connected"))
        return waiting.reply

    def poll(self, timeout_s: float) -> None:
        """Read whatever has arrived."""
        ready, _, _ = select.select([self._stream, self._dashboard, self._motion], [], [], timeout_s)
        for port in ready:
            data = self._read(port)
            if port is self._stream:
                for report in self._feedback.feed(data, time.monotonic_ns()):
                    self.report = report
            elif port is self._dashboard:
                for reply in self._replies.feed(data):
                    self._deliver(reply)
            else:  # some firmware answers ServoP and some does not
                for reply in self._motion_replies.feed(data):
                    self.refused_code = reply.code or self.refused_code
        if self._broken:
            raise self._lost("takes no more commands")
        if time.monotonic_ns() - (self.report.measured_ns if self.report else self._opened_ns) > _SILENCE_NS:
            raise self._lost("sends no feedback")
        with self._asking:
            if self._requests and time.monotonic() > self._requests[0].deadline_s:
                raise self._lost(f"did not answer {self._requests[0].name}")

    def close(self) -> None:
        with self._asking, self._sending:
            self._sockets.close()
            unanswered, self._requests = self._requests, []
        for request in unanswered:
            request.reply.set_exception(Refusal(f"the link ended before {request.name} was answered"))

    def _connect(self, sockets: contextlib.ExitStack, number: int, remedy: str) -> socket.socket:
        try:
            port = sockets.enter_context(socket.create_connection((self._address, number), _CONNECT_S))
        except OSError as error:
            remedy = remedy if isinstance(error, ConnectionRefusedError) else "check address, cable and power"
            raise Refusal(f"nothing answers at {self._address}:{number}; {remedy}") from None
        port.setblocking(False)
        port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Else targets written into a dead link would be delivered whenever it came back.
        port.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        return port

    def _read(self, port: socket.socket) -> bytes:
        with contextlib.suppress(OSError):
            if data := port.recv(1 << 16):
                # A reply written in two pieces would otherwise wait 40 ms for our acknowledgement of the first.
                port.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
                return data
        raise self._lost("dropped the link")

    def _write(self, port: socket.socket, request: bytes) -> bool:
        with contextlib.suppress(OSError):
            if not self._broken and port.send(request) == len(request):
                return True
        self._broken = True  # nothing may follow half a request
        return False

    def _deliver(self, reply: Reply) -> None:
        with self._asking:
            if request := next((each for each in self._requests if each.name.lower() == reply.name), None):
                self._requests.remove(request)
                request.reply.set_result(reply)

    def _lost(self, what: str) -> Refusal:
        return Refusal(f"the controller at {self._address} {what}; check cable and power")
