"""Turns the SDK's colour frames into Frames."""

from typing import Any

import numpy as np

from act_camera_lifecycle.driver import Frame, TimeSource
from act_camera_lifecycle.drivers.frame_times import exposure_time

_CLOCK_WRAP_US = 2**32  # 72 minutes
_MAX_HALF_EXPOSURE_US = 100_000


class FrameConverter:
    """For one run of a stream. `exposure_us` is the locked exposure, if any.

    A colour frame's `actual_exposure` is never read: it holds the manual setting even while exposure is automatic.
    """

    def __init__(self, rs: Any, exposure_us: float | None) -> None:
        self._keys = rs.frame_metadata_value
        self._global_time = rs.timestamp_domain.global_time
        self._exposure_us = exposure_us
        self._last: tuple[int, float] | None = None
        self._clock_us: int | None = None

    def convert(self, colour: Any, host_ns: int) -> Frame | None:
        """None for a frame that the SDK has handed out before."""
        number, stamp_ms = colour.get_frame_number(), colour.get_timestamp()
        if (number, stamp_ms) == self._last:
            return None
        self._last = number, stamp_ms
        # Without the kernel's UVC metadata, both the stamp and the number are the host's own.
        readout_us = self._metadata(colour, self._keys.frame_timestamp)
        exposed_ns, source = None, TimeSource.ARRIVAL
        if colour.get_frame_timestamp_domain() == self._global_time:
            exposed_ns, source = exposure_time(stamp_ms * 1000, *self._before_readout(colour, readout_us), host_ns)
        return Frame(
            # A copy: an array over the SDK's memory pins the frame, and with 16 pinned the stream stops.
            np.array(colour.get_data(), order="C"),
            number,
            stamp_ms if readout_us is None else self._unwrap(readout_us) / 1000,
            host_ns,
            exposed_ns=exposed_ns,
            time_source=source,
            number_shows_losses=colour.supports_frame_metadata(self._keys.frame_counter),
        )

    def _before_readout(self, colour: Any, readout_us: int | None) -> tuple[float, TimeSource]:
        """Microseconds from the middle of the exposure to the readout, and how that is known."""
        middle_us = self._metadata(colour, self._keys.sensor_timestamp)
        if middle_us is not None and readout_us is not None:
            before_us = (readout_us - middle_us) % _CLOCK_WRAP_US
            if 0 < before_us <= _MAX_HALF_EXPOSURE_US:
                return before_us, TimeSource.SENSOR
        return (self._exposure_us or 0) / 2, TimeSource.READOUT

    def _unwrap(self, readout_us: int) -> int:
        """The reading nearest to the last one."""
        wraps = 0 if self._clock_us is None else round((self._clock_us - readout_us) / _CLOCK_WRAP_US)
        self._clock_us = readout_us + wraps * _CLOCK_WRAP_US
        return self._clock_us

    @staticmethod
    def _metadata(colour: Any, key: Any) -> int | None:
        return colour.get_frame_metadata(key) if colour.supports_frame_metadata(key) else None
