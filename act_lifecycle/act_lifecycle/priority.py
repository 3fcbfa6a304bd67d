"""Real-time scheduling for the threads that must be on time, where the system allows it."""

import contextlib
import os
from enum import IntEnum
from pathlib import Path


class Priority(IntEnum):
    """All are below the kernel's interrupt threads, at 50, which carry the arm's packets and the cameras' frames."""

    CONTROL = 40
    TELEOP = 35  # its other threads, one of which receives the arm's feedback
    CAPTURE = 30
    SIMULATOR = 25  # it stands for devices, which never wait for this computer's cores
    CONTAINER = 20
    RECEIVER = 10  # low, so that a flood of packets holds up none of the above


def prioritise_thread(priority: Priority) -> bool:
    """Of the calling thread alone. False if the system does not allow it."""
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority))
    except OSError:
        return False
    return True


def prioritise_process(priority: Priority) -> None:
    """Of every thread, and of those that they start: any of them may hold the GIL that an urgent one waits for."""
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # not allowed, or the thread has ended
            os.sched_setscheduler(int(thread.name), os.SCHED_RR, os.sched_param(priority))
