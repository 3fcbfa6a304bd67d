"""Real-time scheduling for the threads that must be on time, where the system allows it."""

import contextlib
import os
from pathlib import Path

# All are below the kernel's interrupt threads, at 50, which carry the arm's packets and the cameras' frames.
CONTROL_PRIORITY, CAPTURE_PRIORITY, CONTAINER_PRIORITY = 40, 30, 20


def prioritise_thread(priority: int) -> bool:
    """Of the calling thread alone. False if the system does not allow it."""
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority))
    except OSError:
        return False
    return True


def prioritise_process(priority: int) -> None:
    """Of every thread, and of those that they start: any of them may hold the GIL that an urgent one waits for."""
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # not allowed, or the thread has ended
            os.sched_setscheduler(int(thread.name), os.SCHED_RR, os.sched_param(priority))
