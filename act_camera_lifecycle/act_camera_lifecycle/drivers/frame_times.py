"""What a device's timestamps say about a frame: when it was exposed, and how many were lost before it."""

import statistics
import time
from collections import deque

from act_camera_lifecycle.driver import TimeSource

# No frame takes this long to arrive. A stamp that says so comes from a step of the wall clock or a bad clock fit.
_MAX_DELAY_NS = 500_000_000
_RECENT_INTERVALS = 5


def exposure_time(
    stamp_wall_us: float, before_stamp_us: float, source: TimeSource, host_ns: int
) -> tuple[int | None, TimeSource]:
    """A Frame's `exposed_ns` and `time_source`, from a stamp that the SDK has mapped to the host's wall clock."""
    # A pause between the two readings can only make their difference smaller.
    wall_ahead_ns = max(time.time_ns() - time.monotonic_ns() for _ in range(2))
    exposed_ns = round((stamp_wall_us - before_stamp_us) * 1000) - wall_ahead_ns
    return (exposed_ns, source) if 0 <= host_ns - exposed_ns <= _MAX_DELAY_NS else (None, TimeSource.ARRIVAL)


class FrameCounter:
    """Numbers frames by the device's clock, for a device that sends no counter of its own.

    The period is the median of the last intervals, so that a camera that slows in dim light does not seem to keep
    losing frames.
    """

    def __init__(self, fps: int) -> None:
        self._intervals_us = deque([1e6 / fps] * _RECENT_INTERVALS, maxlen=_RECENT_INTERVALS)
        self._last_us = 0
        self._number = 0

    def count(self, device_us: int) -> tuple[int, bool]:
        """The frame's number, and whether a loss would have shown in it. `device_us` is 0 if there is no stamp."""
        last_us, self._last_us = self._last_us, device_us
        step = 1
        if 0 < last_us < device_us:
            step = max(round((device_us - last_us) / statistics.median(self._intervals_us)), 1)
            self._intervals_us.append(device_us - last_us)
        self._number += step
        return self._number, device_us > last_us
