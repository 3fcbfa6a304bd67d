"""Which build of ROS this process has, and which a running rig has. Only the standard library.

The PyPI builds are Kilted. One Kilted process in a Humble graph makes every Humble process grow to 1.5 GB, because
their graph messages differ. The DDS profiles keep the two on separate ports; this module explains that to a person.
"""

import os
import re
import shlex
import socket
import sys
import zlib
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from act_lifecycle.errors import Refusal

RosBuild = Literal["pypi", "installed"]

_NAMES = {"pypi": "the PyPI builds of ROS", "installed": "the installed ROS"}
_TERMINALS = {"pypi": "in a terminal with no ROS sourced", "installed": "with the rig's workspace sourced"}
_SOCKET_NAME_BYTES = 107


def ros_build() -> RosBuild:
    """Judged by the rclpy that an import would load: ROS_DISTRO can be left over from another install."""
    spec = find_spec("rclpy")
    folders = [str(Path(spec.origin).parents[1])] if spec and spec.origin else []
    return "pypi" if any(distributions(name="ros-rclpy", path=folders)) else "installed"


def announce_rig(domain_id: int, namespace: str, act_command: str, short_act_command: str) -> socket.socket:
    """Publish this rig's build, and the `act` that reaches it, as the name of an abstract socket.

    The name ends with its process, and can be read while that process is frozen.
    """
    rig = f"-{zlib.crc32(namespace.encode()):08x}" if namespace else ""  # short, to leave room for the command
    prefix = f"\0act-rig-{domain_id}-{ros_build()}{rig}:"
    fits = len(os.fsencode(prefix + act_command)) <= _SOCKET_NAME_BYTES
    announcement = socket.socket(socket.AF_UNIX)
    announcement.bind(prefix + (act_command if fits else short_act_command))
    return announcement


def refuse_other_build(domain_id: int) -> None:
    """Refuse if the domain's rig runs on the other build of ROS, and give the command that reaches it."""
    rig = _rig_on_other_build(domain_id)
    if not rig:
        return
    started_as_act = Path(sys.argv[0]).stem in ("act", "cli")
    arguments = shlex.join(sys.argv[1:]) if started_as_act else "COMMAND"
    raise Refusal(
        f"the rig in ROS domain {domain_id} runs on {_NAMES[rig[1]]} and this command on {_NAMES[ros_build()]}, "
        f"which cannot work together; {_TERMINALS[rig[1]]}, run: {rig[2]} {arguments}"
    )


def refuse_second_build(domain_id: int) -> None:
    """Refuse to start a rig beside one on the other build of ROS. A namespace does not keep their graphs apart."""
    if rig := _rig_on_other_build(domain_id):
        raise Refusal(
            f"a rig in ROS domain {domain_id} runs on {_NAMES[rig[1]]} and this one would run on "
            f"{_NAMES[ros_build()]}, which cannot share a domain; start both in the same way, or set ROS_DOMAIN_ID"
        )


def _rig_on_other_build(domain_id: int) -> re.Match[str] | None:
    """Its groups are the build, and the `act` that reaches the rig."""
    other = "installed" if ros_build() == "pypi" else "pypi"
    sockets = os.fsdecode(Path("/proc/net/unix").read_bytes())
    return re.search(rf" @act-rig-{domain_id}-({other})(?:-[0-9a-f]+)?:(.*)", sockets)
