"""Real-time scheduling for the control thread, where the system allows it."""

import os

from xr_rm_teleop.notices import Say

_PRIORITY = 40  # below the kernel's interrupt threads, at 50, which carry the arm's packets


def set_realtime_priority(say: Say) -> None:
    """Of the calling thread. Otherwise a process that a send wakes can preempt it in the middle of a cycle."""
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(_PRIORITY))
    except OSError:
        say(f"the cycle runs at normal priority; for steadier timing, allow `ulimit -r {_PRIORITY}` (docs/teleop.md)")
