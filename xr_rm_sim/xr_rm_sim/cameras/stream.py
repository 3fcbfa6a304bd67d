"""What the simulator and a simulated camera's driver share: a timetable and the newest pictures."""

import mmap
import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SLOTS = 4
_HEADER_BYTES = 64
_COUNT, _ALIVE_NS = 0, 1


@dataclass(frozen=True)
class Timetable:
    """Frame `first_number` is due at `start_ns` on CLOCK_MONOTONIC, and one more every period."""

    start_ns: int
    period_ns: int
    first_number: int
    clock_rate: float
    """Of the device's clock against the host's."""
    silent: bool

    def due_ns(self, number: int) -> int:
        return self.start_ns + (number - self.first_number) * self.period_ns

    def newest(self, now_ns: int) -> int:
        """The last frame that is due by now."""
        return self.first_number + (now_ns - self.start_ns) // self.period_ns


class Pictures:
    """A ring in shared memory, with one writer and one reader, neither of which ever waits for the other."""

    def __init__(self, descriptor: int, width: int, height: int) -> None:
        size = _HEADER_BYTES + _SLOTS * height * width * 3
        os.ftruncate(descriptor, size)
        memory = mmap.mmap(descriptor, size)
        self._header = np.frombuffer(memory, np.int64, 2)
        self._slots = np.frombuffer(memory, np.uint8, offset=_HEADER_BYTES).reshape(_SLOTS, height, width, 3)

    @property
    def alive_ns(self) -> int:
        """When the newest picture was last known to show the scene as it is."""
        return int(self._header[_ALIVE_NS])

    def canvas(self) -> NDArray[np.uint8]:
        """Where to draw next, bottom row first as OpenGL does."""
        canvas: NDArray[np.uint8] = self._slots[(self._header[_COUNT] + 1) % _SLOTS]
        return canvas

    def publish(self, now_ns: int, *, drawn: bool) -> None:
        self._header[_COUNT] += drawn
        self._header[_ALIVE_NS] = now_ns

    def copy_newest(self) -> NDArray[np.uint8]:
        """Top row first."""
        while True:
            count = int(self._header[_COUNT])
            image: NDArray[np.uint8] = self._slots[count % _SLOTS, ::-1].copy()
            if self._header[_COUNT] - count < _SLOTS - 1:  # Or the writer came round to this slot meanwhile.
                return image
