"""Judges whether a camera's stream is healthy. The recorder judges each episode by stricter rules of its own."""

import math
from collections import deque

from act_camera_lifecycle.feed import CameraProblem
from act_camera_lifecycle.settings import CameraSettings

TICK_S = 0.1
_RATE_WINDOW_S = 2.0
# A paused host also leaves gaps between frames. There are only a few, so the longest gaps are ignored.
_IGNORED_GAPS = 3


class StreamWatch:
    """One thread reports frames; another calls `tick` every TICK_S."""

    def __init__(self, name: str, settings: CameraSettings) -> None:
        self._name = name
        self._settings = settings
        self._gaps_ns: deque[int] = deque(maxlen=math.ceil(_RATE_WINDOW_S * settings.min_fps) + _IGNORED_GAPS)
        self._last: tuple[int, int] | None = None
        self._steady_since_ns = 0
        self._idle_ticks = 0
        self._restart: CameraProblem | None = None
        self.warm = False
        """The camera has streamed for the whole warm-up."""

    @property
    def streaming(self) -> bool:
        return self._last is not None

    @property
    def fps(self) -> float:
        gaps_ns = sorted(self._gaps_ns.copy())[:-_IGNORED_GAPS]
        return len(gaps_ns) * 1e9 / sum(gaps_ns) if any(gaps_ns) else 0.0

    def frame(self, number: int, host_ns: int) -> None:
        if self._last is None:
            self._steady_since_ns = host_ns
        else:
            last_number, last_ns = self._last
            self._gaps_ns.append(host_ns - last_ns)
            if number < last_number and self.warm:
                detail = f"frame counter went back from {last_number} to {number}; check its cable and power"
                self._restart = self._problem("camera_restarted", detail)
            elif number < last_number:
                self._steady_since_ns = host_ns
        self._last = number, host_ns
        self._idle_ticks = 0
        self.warm = self.warm or host_ns - self._steady_since_ns >= self._settings.warm_up_s * 1e9

    def tick(self) -> CameraProblem | None:
        if not self.streaming:
            return None
        # Silence is counted in ticks, not read off a clock: while this process is paused, or the SDK holds
        # the GIL to start another camera, no ticks come, and this camera is not reported as silent.
        self._idle_ticks += 1
        if (self._idle_ticks - 1) * TICK_S >= self._settings.silence_s:
            return self._problem("camera_silent", f"no frame for {self._settings.silence_s:g} s; check its cable")
        measured = self.warm or len(self._gaps_ns) == self._gaps_ns.maxlen
        if measured and (fps := self.fps) < self._settings.min_fps:
            detail = f"{fps:.1f} fps, need {self._settings.min_fps:g}; add light, or use a USB 3 port of its own"
            return self._problem("camera_slow", detail)
        return self._restart

    def _problem(self, reason: str, detail: str) -> CameraProblem:
        return CameraProblem(reason, f"{self._name}: {detail}")
