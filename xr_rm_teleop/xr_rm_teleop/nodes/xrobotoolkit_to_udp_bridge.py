"""The node that turns the PICO's controllers into UDP packets."""

import contextlib
import os
import socket
import sys
import time
from pathlib import Path

from rclpy.node import Node

from act_lifecycle.nodes.parameters import declare_settings, read_settings
from act_lifecycle.process import Stop, ros_process
from xr_rm_teleop.input.packet import encode_packet
from xr_rm_teleop.input.pico.rules import Headset
from xr_rm_teleop.input.pico.sdk import PicoSdk
from xr_rm_teleop.input.pico.settings import BridgeSettings
from xr_rm_teleop.nodes.worker import run_threads
from xr_rm_teleop.notices import Notices, Say, Throttle

# The SDK has no callback, so it is polled.
_POLL_S, _IDLE_POLL_S = 0.001, 0.02
_REPORT_INTERVAL_S = 2.0
# The SDK never subscribes again to a service that restarted between two of its heartbeats, unless it is reopened.
_REOPEN_AFTER_LOSS_NS, _REOPEN_INTERVAL_NS = 5_000_000_000, 30_000_000_000


class XrobotoolkitToUdpBridge(Node):
    def __init__(self) -> None:
        super().__init__("xrobotoolkit_to_udp_bridge", automatically_declare_parameters_from_overrides=True)
        declare_settings(self, BridgeSettings, read_only=True)
        self._settings = read_settings(self, BridgeSettings)
        self._pico = PicoSdk(self._settings.service_port)
        self._headset = Headset(self._settings)
        self._failures = Throttle()

    def forward(self, stop: Stop, say: Say) -> None:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.setblocking(False)
            while not stop.is_set():
                with self._pico:
                    self._forward_until_silent(udp, stop, say)

    def report(self, stop: Stop, say: Say) -> None:
        """Says each change of state, at most one in an interval."""
        said, pace = "", Throttle(_REPORT_INTERVAL_S)
        pace.allows(time.monotonic_ns())  # the SDK takes a second to connect
        while not stop.is_set():
            time.sleep(0.1)
            if pace.allows(now_ns := time.monotonic_ns()):
                state = self._headset.state(now_ns, self._pico.why_silent)
                if state != said:
                    say(said := state)

    def _forward_until_silent(self, udp: socket.socket, stop: Stop, say: Say) -> None:
        last_stamp_ns, reopen_ns = self._pico.stamp_ns(), time.monotonic_ns() + _REOPEN_INTERVAL_NS
        while not stop.is_set() and (now_ns := time.monotonic_ns()) < reopen_ns:
            if (stamp_ns := self._pico.stamp_ns()) != last_stamp_ns:
                if (readings := self._pico.readings(stamp_ns)) is None:
                    continue
                last_stamp_ns, reopen_ns = stamp_ns, now_ns + _REOPEN_AFTER_LOSS_NS
                for packet in self._headset.packets(stamp_ns, readings, now_ns):
                    self._send(udp, encode_packet(packet), say)
            time.sleep(_IDLE_POLL_S if self._headset.silent(now_ns) else _POLL_S)

    def _send(self, udp: socket.socket, data: bytes, say: Say) -> None:
        host, port = self._settings.host, self._settings.port
        try:
            udp.sendto(data, (host, port))
        except OSError as error:
            if self._failures.allows(time.monotonic_ns()):
                say(f"cannot send to UDP {host}:{port}: {error.strerror}; check host and the network")


def main() -> None:
    # The SDK prints unfinished lines to standard output, and a full pipe would stall it.
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
    with ros_process() as stop:
        node = XrobotoolkitToUdpBridge()
        with contextlib.closing(Notices(node.get_name())) as notices:
            run_threads(node, stop, lambda: node.forward(stop, notices.say), lambda: node.report(stop, notices.say))


if __name__ == "__main__":
    main()
