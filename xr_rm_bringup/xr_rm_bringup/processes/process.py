"""One entry of the process list. The launch file imports this, so it uses only the standard library."""

import os
import shlex
import signal
from dataclasses import dataclass, field
from typing import Literal

from act_lifecycle.log_relay import relay_output

RESPAWN_DELAY_S = 0.5
# How long a process may take to end after SIGINT. An episode that is being saved needs the most.
STOP_DEADLINE_S = 15.0
# The exit status with which process_list.py refuses the options or settings. Python itself uses 1 and 2.
REFUSED_STATUS = 3
LOG_ENVIRONMENT = {
    "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{severity}] [{name}] {message}",
    "PYTHONUNBUFFERED": "1",
    "PYTHONFAULTHANDLER": "1",  # a crash in a C library shows where each thread was
}


def never_wait_for_terminal() -> None:
    """Keeps a launcher running when its terminal blocks or sends Ctrl+Z, so that it can still stop the rig."""
    relay_output()
    # Ctrl+Z would suspend the launcher alone, and leave the arm live.
    signal.signal(signal.SIGTSTP, lambda *_: os.write(2, b"[act] the rig cannot be suspended; Ctrl+C stops it\n"))


@dataclass(frozen=True)
class Process:
    name: str
    command: list[str]
    on_exit: Literal["respawn", "stay_down", "stop_rig", "do_without"]
    stop_stage: int
    """Each stage ends before the next is signalled, lowest first."""
    claims: dict[str, str] = field(default_factory=dict)
    """What the process cannot share with another rig, each with the refusal for a rig that finds it taken."""

    @property
    def tied_command(self) -> list[str]:
        """The command, set to get SIGTERM if its launcher is killed, so that no arm is left live."""
        return ["setpriv", "--pdeathsig", "TERM", *self.command]

    def exit_notice(self, status: int, domain_id: str) -> str:
        # The log relay knows these words, and keeps the lines before them.
        how = f"{self.name} ended with " + (f"signal {-status}" if status < 0 else f"status {status}")
        if self.on_exit == "stay_down":
            return (
                f"*** {how}. It is not restarted unasked, since its start can open the gripper. *** "
                f"To restart it: ROS_DOMAIN_ID={domain_id} {shlex.join(self.command)}"
            )
        if self.on_exit == "do_without":
            return f"{how}; the rig goes on without it"
        return f"{how}; " + ("restarting it" if self.on_exit == "respawn" else "stopping the rig")
