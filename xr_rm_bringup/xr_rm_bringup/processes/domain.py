"""Allows one rig in each namespace of a DDS domain. The launch file imports this, so it uses only the standard library.

Two rigs in one namespace would share the controller topics: a simulated operator would move a real arm.
"""

import contextlib
import hashlib
import os
import shlex
import socket
import sys
from collections.abc import Iterable
from pathlib import Path

from act_lifecycle.dds import parse_domain, require_fast_dds
from act_lifecycle.errors import Refusal
from act_lifecycle.namespace import rig_socket_name, running_namespaces
from act_lifecycle.ros_build import announce_rig, refuse_second_build, ros_build
from xr_rm_bringup.processes.process import Process

_FIRST_PORT, _PORTS_PER_DOMAIN = 7400, 250
# Offsets in a domain's ports. Each process takes the first that is free, and loopback.xml announces to these only.
DISCOVERY_PORTS = range(10, 138, 2)
_RIG_PROCESSES = 16  # the nodes, with room for commands


class DomainInUse(Refusal):
    """Another rig is running in the same domain and namespace."""


def claim_domain(
    domain_id: str, python: str = sys.executable, namespace: str = "", processes: Iterable[Process] = ()
) -> contextlib.ExitStack:
    """Holds the namespace until the result is closed or this process ends, however it ends.

    It holds the claims of the rig's `processes` as long. `python` runs the nodes.
    """
    require_fast_dds(os.environ.get("RMW_IMPLEMENTATION", ""))
    number = parse_domain(domain_id)
    with contextlib.ExitStack() as claim:
        if not _hold(claim, rig_socket_name(number, namespace)):
            where = f"ROS domain {number}" + (f", namespace {namespace}" if namespace else "")
            remedy = "stop it, give this one another namespace (--namespace or namespace:=), or set ROS_DOMAIN_ID"
            raise DomainInUse(f"a rig is already running in {where}; {remedy}")
        refusals = {name: refusal for process in processes for name, refusal in process.claims.items()}
        for name, refusal in refusals.items():
            if not _hold(claim, f"act-claim-{hashlib.sha256(os.fsencode(name)).hexdigest()}"):
                raise Refusal(refusal)
        _require_room(number)
        claim.enter_context(announce_rig(number, namespace, *_act_commands(python)))
        refuse_second_build(number)  # after the announcement, so that two rigs that start together cannot both miss it
        return claim.pop_all()


def claim_unused_domain() -> tuple[str, contextlib.ExitStack]:
    """A domain with no rig and no other ROS process on this machine."""
    require_fast_dds(os.environ.get("RMW_IMPLEMENTATION", ""))
    for domain_id in range(100, 0, -1):  # the ports of higher domains reach the ephemeral range
        if not (_ports_in_use(domain_id) or running_namespaces(domain_id)):
            with contextlib.suppress(Refusal):
                return str(domain_id), claim_domain(str(domain_id))
    raise Refusal("ROS domains 1 to 100 are all in use on this machine; stop some ROS processes")


def _hold(claim: contextlib.ExitStack, name: str) -> bool:
    """Binds an abstract socket, which only one process can have. False if another has it."""
    try:
        claim.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0{name}")
    except OSError:
        return False
    return True


def _require_room(domain_id: int) -> None:
    running, limit = len(_ports_in_use(domain_id) & set(DISCOVERY_PORTS)), len(DISCOVERY_PORTS) - _RIG_PROCESSES
    if ros_build() == "installed" and running > limit:
        raise Refusal(
            f"{running} ROS processes run in domain {domain_id}, and with more than {limit} the rig's nodes may not "
            "find each other; stop some, or set ROS_DOMAIN_ID"
        )


def _ports_in_use(domain_id: int) -> set[int]:
    """The domain's bound UDP ports, as offsets from its first."""
    rows = Path("/proc/net/udp").read_text().splitlines()[1:]
    ports = (int(row.split()[1].partition(":")[2], 16) for row in rows)
    first = _FIRST_PORT + _PORTS_PER_DOMAIN * domain_id
    return {port - first for port in ports if first <= port < first + _PORTS_PER_DOMAIN}


def _act_commands(python: str) -> tuple[str, str]:
    """How to run `act` on this rig's ROS: with its full path, and without."""
    if ros_build() == "pypi" and (run_script := os.environ.get("ACT_RUN")):
        return f"{shlex.quote(run_script)} act", "./run act"
    return f"{shlex.quote(str(Path(python).expanduser()))} -m xr_rm_bringup.cli", "$PYTHON -m xr_rm_bringup.cli"
