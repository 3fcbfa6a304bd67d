"""When a camera's frames arrive: as measured, or from a flawless camera."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from act_camera_lifecycle.driver import CameraInfo, Frame, TimeSource
from act_camera_lifecycle.settings import CameraSettings

_FLAWLESS_RATE = 0.999  # of the nominal one, as 29.97 fps is of 30: two clocks always drift


@dataclass(frozen=True)
class Stream:
    info: CameraInfo
    frame: Frame
    """Any one of its frames."""
    number_steps: NDArray[np.int64]
    """From each frame's number to the next's."""
    gaps_ns: NDArray[np.int64]

    @classmethod
    def flawless(cls, settings: CameraSettings, fps: int) -> "Stream":
        size = (settings.height, settings.width)
        depth = np.zeros(size, np.uint16) if settings.depth else None
        return cls(
            CameraInfo(settings.serial, settings.model, settings.width, settings.height, fps),
            Frame(np.zeros((*size, 3), np.uint8), 0, 0.0, 0, depth=depth),
            np.array([1]),
            np.array([round(1e9 / fps / _FLAWLESS_RATE)]),
        )

    def frames(self, start_ns: int, random: np.random.Generator) -> Iterator[Frame]:
        """Endless. The steps are drawn a second at a time, so that a late frame keeps the early one that follows it."""
        frame = replace(self.frame, exposed_ns=None, time_source=TimeSource.ARRIVAL)
        number, host_ns = 0, start_ns
        while True:
            drawn = (random.integers(len(self.gaps_ns)) + np.arange(self.info.fps)) % len(self.gaps_ns)
            for step, gap_ns in zip(self.number_steps[drawn].tolist(), self.gaps_ns[drawn].tolist(), strict=True):
                number, host_ns = number + step, host_ns + gap_ns
                yield replace(frame, number=number, host_ns=host_ns, hardware_ms=host_ns / 1e6)
