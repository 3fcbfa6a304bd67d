"""What the simulator and a simulated camera's driver share: a timetable and the newest pictures."""

import mmap
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]

_SLOTS = 10  # At 30 pictures a second, 6 are on their way during the longest delay.
_HEADER_BYTES = 256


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
    """A ring in shared memory, with one writer and one reader, neither of which ever waits for the other.

    Each exposure has a record that names its slot. While the scene is still, several name the same one.
    """

    def __init__(self, descriptor: int, width: int, height: int) -> None:
        size = _HEADER_BYTES + _SLOTS * height * width * 3
        os.ftruncate(descriptor, size)
        memory = mmap.mmap(descriptor, size)
        self._count = np.frombuffer(memory, np.int64, 1)
        self._records = np.frombuffer(memory, np.int64, _SLOTS * 3, offset=8).reshape(_SLOTS, 3)
        """(due_ns, exposed_ns, slot)"""
        self._slots = np.frombuffer(memory, np.uint8, offset=_HEADER_BYTES).reshape(_SLOTS, height, width, 3)
        self._drawn_slot = 0

    def canvas(self) -> Image:
        """Where to draw next, bottom row first as OpenGL does."""
        canvas: Image = self._slots[(self._drawn_slot + 1) % _SLOTS]
        return canvas

    def publish(self, due_ns: int, exposed_ns: int, *, drawn: bool) -> None:
        """Add the picture for the frame that is due then: the canvas if `drawn`, or else the last picture again."""
        self._drawn_slot = (self._drawn_slot + drawn) % _SLOTS
        self._records[(self._count[0] + 1) % _SLOTS] = due_ns, exposed_ns, self._drawn_slot
        self._count[0] += 1

    def read(self, due_ns: int, copy: Callable[[Image], Image]) -> tuple[Image, int] | None:
        """The newest picture for a frame due by then, top row first, and its exposure time. None if there is none."""
        newest = int(self._count[0])
        for index in range(newest, max(newest - _SLOTS + 1, 0), -1):
            record_due_ns, exposed_ns, slot = self._records[index % _SLOTS].tolist()
            if record_due_ns <= due_ns:
                image = copy(self._slots[slot, ::-1])
                overwritten = self._count[0] - index >= _SLOTS - 1
                return None if overwritten else (image, exposed_ns)
        return None

    def copy_newest(self) -> Image:
        """For the writer's own thread. Top row first."""
        image: Image = self._slots[self._drawn_slot, ::-1].copy()
        return image
