"""Free ports for a simulated rig, so that it cannot reach another rig."""

import socket


def free_ports(count: int, kind: socket.SocketKind) -> list[int]:
    probes = [socket.socket(socket.AF_INET, kind) for _ in range(count)]
    try:
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]
    finally:
        for probe in probes:
            probe.close()
