"""One rig to a DDS domain. Only the standard library, for the launch file's sake.

Two rigs in one domain would share the controller topics: a simulated operator would move a real arm.
"""

import contextlib
import socket

from act_lifecycle.errors import Refusal


def claim_domain(domain_id: str) -> socket.socket:
    """Holds the domain until the socket is closed or this process ends, however it ends."""
    if not (domain_id.isdecimal() and int(domain_id) <= 232):
        raise Refusal(f"ROS_DOMAIN_ID is {domain_id!r}; set it to a number from 0 to 232")
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0act-rig-domain-{int(domain_id)}")
    except OSError:
        claim.close()
        raise Refusal(f"a rig is already running in ROS domain {domain_id}; stop it, or set ROS_DOMAIN_ID") from None
    return claim


def claim_unused_domain() -> tuple[str, socket.socket]:
    """A domain with no rig and no other ROS process on this machine."""
    for domain_id in range(101, 0, -1):
        with contextlib.suppress(OSError, Refusal):
            # DDS's discovery ports: the one that all participants share, and the first participant's own.
            for port in (7400 + 250 * domain_id, 7410 + 250 * domain_id):
                with socket.socket(type=socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", port))
            return str(domain_id), claim_domain(str(domain_id))
    raise Refusal("ROS domains 1 to 101 are all in use on this machine; stop some ROS processes")
