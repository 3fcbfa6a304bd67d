"""The node that turns UDP packets into XrController messages."""

import contextlib
import socket
import time

from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.names import RECEIVER_NODE
from act_lifecycle.log_relay import relay_output
from act_lifecycle.nodes.parameters import declare_settings, read_settings
from act_lifecycle.priority import Priority, prioritise_process
from act_lifecycle.process import Stop, ros_process
from xr_rm_teleop.input.packet import BadPacket, Packet, parse_packet
from xr_rm_teleop.input.rate_limiter import PacketRateLimiter
from xr_rm_teleop.input.senders import Senders
from xr_rm_teleop.nodes.controller_topic import HANDS, ControllerWriter
from xr_rm_teleop.nodes.worker import run_threads
from xr_rm_teleop.notices import Notices, Say, Throttle
from xr_rm_teleop.settings import ReceiverSettings

_IDLE_WAIT_S = 0.05
_STALL_NS = 250_000_000
_LONGEST_BACKLOG = 10_000  # packets; far more than a socket's buffer holds


class UdpControllerReceiver(Node):
    def __init__(self) -> None:
        super().__init__(RECEIVER_NODE, automatically_declare_parameters_from_overrides=True)
        declare_settings(self, ReceiverSettings, read_only=True)
        self._settings = read_settings(self, ReceiverSettings)
        self._writers = {hand: ControllerWriter(self, hand) for hand in HANDS}
        self._bad_packets = Throttle()
        self._senders = Senders()

    def serve(self, stop: Stop, say: Say) -> None:
        host, port = self._settings.host, self._settings.port
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            try:
                udp.bind((host, port))
            except OSError as error:
                raise Refusal(
                    f"cannot listen on UDP {host}:{port}: {error.strerror}; stop the other rig, or set host and port"
                ) from None
            say(f"listening on UDP {host}:{port}")
            rate_limiter, last_ns = PacketRateLimiter(), time.monotonic_ns()
            while not stop.is_set():
                udp.settimeout(PacketRateLimiter.INTERVAL_NS / 1e9 if rate_limiter.waiting else _IDLE_WAIT_S)
                packet = self._receive(udp, say)
                now_ns = time.monotonic_ns()
                if now_ns - last_ns > _STALL_NS:
                    # This process was held up. What queued meanwhile is old, and must not pass for live input.
                    _discard_backlog(udp)
                    rate_limiter, packet = PacketRateLimiter(), None
                last_ns = now_ns
                for due in rate_limiter.due(packet, now_ns):
                    self._writers[due.hand].publish(due, time.time_ns())

    def _receive(self, udp: socket.socket, say: Say) -> Packet | None:
        try:
            data, (host, port) = udp.recvfrom(65536)
            packet = parse_packet(data)
            self._senders.admit(packet.hand, (host, port), time.monotonic_ns())
            return packet
        except TimeoutError:
            pass
        except BadPacket as bad:
            if self._bad_packets.allows(time.monotonic_ns()):
                say(f"dropped a packet from {host}:{port} ({self._bad_packets.count} so far): {bad}")
        return None


def _discard_backlog(udp: socket.socket) -> None:
    udp.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        for _ in range(_LONGEST_BACKLOG):
            udp.recv(1)


def main() -> None:
    relay_output()
    with ros_process() as stop:
        node = UdpControllerReceiver()
        prioritise_process(Priority.RECEIVER)
        with contextlib.closing(Notices(node.get_name())) as notices:
            run_threads(node, stop, lambda: node.serve(stop, notices.say))


if __name__ == "__main__":
    main()
