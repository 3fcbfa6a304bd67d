"""The process-wide state of RealMan's SDK. This uses private symbols, so the SDK's version is pinned."""

import atexit
import ctypes
from collections import deque
from collections.abc import Callable
from typing import Any

from Robotic_Arm import rm_ctypes_wrap
from Robotic_Arm import rm_robot_interface as sdk

# Kept alive: the SDK still calls the newest callback after its arm is deleted, and may be inside the previous one.
_callbacks: deque[Any] = deque(maxlen=2)


def ready_sdk() -> None:
    """Call before each attempt to connect, and never call `rm_destroy`: the SDK starts only once in a process.

    Its one thread for TCP replies ends if a socket is closed just as it begins to wait, which `rm_delete_robot_arm`
    does to about one dropped link in twenty. No connection succeeds after that, so the thread is started again.
    """
    sdk.rm_init(sdk.rm_thread_mode_e.RM_TRIPLE_MODE_E)
    [loaded] = rm_ctypes_wrap._libs.values()
    library, libc = loaded.access["cdecl"], ctypes.CDLL(None)
    thread = ctypes.c_ulong.in_dll(library, "thread_id")
    if libc.pthread_tryjoin_np(thread, None) == 0:
        libc.pthread_create(ctypes.byref(thread), None, library.thread_socket_receive, None)


def listen(robot: Any, on_state: Callable[[Any], None]) -> None:
    """Pass each feedback packet to `on_state`, in place of any earlier listener."""
    callback = sdk.rm_realtime_arm_state_callback_ptr(on_state)
    robot.rm_realtime_arm_state_call_back(callback)
    _callbacks.append(callback)


@atexit.register
def _stop_listening() -> None:
    """A call into a Python that has ended is a crash, so the SDK is left a C function that does nothing."""
    harmless = ctypes.cast(ctypes.CDLL(None).getpid, sdk.rm_realtime_arm_state_callback_ptr)
    rm_ctypes_wrap.rm_realtime_arm_state_call_back(harmless)
