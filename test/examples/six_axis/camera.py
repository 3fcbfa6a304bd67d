"""A camera driver that needs no device: it draws a moving test pattern."""

import time

import numpy as np

from act_camera_lifecycle.driver import CameraInfo, Frame
from act_camera_lifecycle.settings import CameraSettings


class PatternCamera:
    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._period_s = 1 / settings.fps
        rows, columns = np.indices((settings.height, settings.width))
        self._pattern = np.dstack([rows, columns, rows + columns]).astype(np.uint8)
        self._started_s = 0.0
        self._next_number = 0

    def start(self) -> CameraInfo:
        self._started_s, self._next_number = time.monotonic(), 0
        wanted = self._settings
        return CameraInfo(wanted.serial, wanted.model, wanted.width, wanted.height, wanted.fps, simulated=True)

    def read(self, timeout_s: float) -> Frame | None:
        number = self._next_number
        wait_s = self._started_s + number * self._period_s - time.monotonic()
        if wait_s > timeout_s:
            time.sleep(timeout_s)
            return None
        time.sleep(max(wait_s, 0))
        host_ns = time.monotonic_ns()
        self._next_number += 1
        return Frame(np.roll(self._pattern, number, axis=1), number, number * self._period_s * 1000, host_ns)

    def stop(self) -> None:
        """There is no device to release."""
