"""Gets a camera streaming. One that opens and stays silent is restarted, then reset."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from act_camera_lifecycle.driver import CameraDriver, CameraInfo
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal

FIRST_FRAME_S = 3.0
READ_TIMEOUT_S = 0.1
# A camera stays listed for a moment after it is told to reset, and starting it then can block for 15 s.
_LEAVES_BUS_S = 2.0
_RETURNS_TO_BUS_S = 10.0
_LOOK_AGAIN_S = 0.5


def start_streaming(
    driver: CameraDriver,
    first_frame_s: float = FIRST_FRAME_S,
    stopping: threading.Event | None = None,
    warn: Callable[[str], object] = lambda _step: None,
) -> CameraInfo:
    """Starts the driver and reads its first frame. On a Refusal the driver is left stopped."""
    stopping = stopping or threading.Event()
    silent = f"no frame in {first_frame_s:g} s"
    if info := _keep_if_streaming(driver, driver.start(), first_frame_s, stopping):
        return info
    warn(f"{silent}; restarting it")
    if info := _keep_if_streaming(driver, driver.start(), first_frame_s, stopping):
        return info
    if (reset := getattr(driver, "reset", None)) is None:
        raise Refusal(f"{silent}, even after a restart; check its cable and power")
    warn(f"{silent} after a restart; resetting it")
    try:
        reset()
        info = _start_after_reset(driver, stopping)
    except Refusal as refusal:
        raise Refusal(f"{silent}, and a reset failed: {refusal}") from refusal
    if _keep_if_streaming(driver, info, first_frame_s, stopping):
        return info
    raise Refusal(f"{silent}, even after a restart and a reset; check its cable and power, or set fps to 30")


def require_locks(settings: CameraSettings, info: CameraInfo) -> None:
    """Refuses a started camera that has not locked what the settings fix."""
    for key in ("exposure_us", "gain", "white_balance_k"):
        if getattr(settings, key) is not None and getattr(info, key) is None:
            raise Refusal(f"the {info.model} cannot lock {key}; remove that key")


def _keep_if_streaming(
    driver: CameraDriver, info: CameraInfo, first_frame_s: float, stopping: threading.Event
) -> CameraInfo | None:
    deadline_s = time.monotonic() + first_frame_s
    with ExitStack() as undo:
        undo.callback(driver.stop)
        # The last read begins after the deadline, so a paused host does not pass for a silent camera.
        late = False
        while not late:
            _pause(0, stopping)
            late = time.monotonic() >= deadline_s
            if driver.read(READ_TIMEOUT_S):
                undo.pop_all()
                return info
    return None


def _start_after_reset(driver: CameraDriver, stopping: threading.Event) -> CameraInfo:
    _pause(_LEAVES_BUS_S, stopping)
    deadline_s = time.monotonic() + _RETURNS_TO_BUS_S
    while True:
        try:
            return driver.start()
        except Refusal:
            if time.monotonic() >= deadline_s:
                raise
        _pause(_LOOK_AGAIN_S, stopping)


def _pause(duration_s: float, stopping: threading.Event) -> None:
    if stopping.wait(duration_s):
        raise Refusal("shut down while it was starting")
