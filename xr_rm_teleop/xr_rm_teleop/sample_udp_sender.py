"""Sends a right hand that circles slowly, in the old packet format: no axis, buttons or hand."""

import argparse
import contextlib
import json
import math
import socket
import sys
import time

from act_lifecycle.settings import BadSetting, validate
from xr_rm_teleop.settings import ReceiverSettings

_RATE_HZ = 60
_RADIUS_M, _TURN_S = 0.02, 4.0
_RELEASED_S = 0.5  # teleop trusts a press only after it has seen the release


def sample_packet(time_s: float, grip: bool) -> bytes:
    angle_rad = math.tau * time_s / _TURN_S
    position = [_RADIUS_M * math.sin(angle_rad), 1.0 + _RADIUS_M * math.cos(angle_rad), 0.0]
    return json.dumps({"grip": grip, "trigger": 0.0, "pos": position, "quat": [0.0, 0.0, 0.0, 1.0]}).encode()


def main() -> None:
    default = ReceiverSettings()
    parser = argparse.ArgumentParser(prog="sample_udp_sender", description=__doc__, allow_abbrev=False)
    parser.add_argument("--host", default=default.host, help="the receiver's address (default: %(default)s)")
    parser.add_argument("--port", default=default.port, help="the receiver's port (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=10.0, help="how long to send (default: %(default)g)")
    parser.add_argument("--grip", action="store_true", help="hold Grip: THE ARM MOVES, in a circle 4 cm across")
    options = parser.parse_args()
    try:
        receiver = validate(ReceiverSettings, {"host": options.host, "port": options.port})
    except BadSetting as bad:
        parser.error(f"--{bad}")
    if not 0 < options.seconds < math.inf:
        parser.error(f"--seconds: got {options.seconds:g}; give a finite time above 0")

    address = (receiver.host, receiver.port)
    effect = "Grip held: the arm moves" if options.grip else "Grip released: nothing moves"
    print(f"sending to UDP {receiver.host}:{receiver.port} for {options.seconds:g} s with {effect}", flush=True)
    time_s = 0.0
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            with contextlib.suppress(KeyboardInterrupt):
                # Time is counted in packets, so that a stall slows the hand down and never makes it jump.
                while (time_s := time_s + 1 / _RATE_HZ) < options.seconds:
                    udp.sendto(sample_packet(time_s, options.grip and time_s > _RELEASED_S), address)
                    time.sleep(1 / _RATE_HZ)
            udp.sendto(sample_packet(time_s, grip=False), address)
    except OSError as error:
        sys.exit(f"cannot send to UDP {receiver.host}:{receiver.port}: {error.strerror}; check --host and the network")


if __name__ == "__main__":
    main()
