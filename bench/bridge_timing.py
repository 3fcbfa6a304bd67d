"""Prints the bridge's delay and CPU use, on the real SDK and the stand-in for the PC service."""

import json
import os
import socket
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from isolation import claim_domain
from pico_service import BRIDGE, PicoService
from teleop_processes import node_process


class TimedService(PicoService):
    def _state(self, tick):
        self.right["pose"][1] = time.monotonic() % 500  # the height carries the time of sending
        return super()._state(tick)


def main():
    with (
        claim_domain() as domain,
        tempfile.TemporaryDirectory() as folder,
        TimedService() as pico,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        os.environ["ROS_DOMAIN_ID"] = str(domain)
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(30)
        parameters = {"port": udp.getsockname()[1], "service_port": pico.port}
        with node_process(Path(folder), "xrobotoolkit_to_udp_bridge", BRIDGE, parameters) as bridge:
            udp.recv(9000)
            process, delays_ms, sent_before = psutil.Process(bridge.pid), [], pico.sent
            process.cpu_percent()
            while len(delays_ms) < 900:
                if (packet := json.loads(udp.recv(9000)))["hand"] == "right":
                    delays_ms.append((time.monotonic() - packet["pos"][1]) % 500 * 1000)
            print(f"{len(delays_ms)} of {pico.sent - sent_before} messages; CPU {process.cpu_percent()}%")
            print("service to UDP, median and p99 in ms:", np.percentile(delays_ms, (50, 99)).round(2))
            pico.sending = False
            time.sleep(1)
            process.cpu_percent()
            print(f"CPU with no headset {process.cpu_percent(3)}%")


if __name__ == "__main__":
    main()
