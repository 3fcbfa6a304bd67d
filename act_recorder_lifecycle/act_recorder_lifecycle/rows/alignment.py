"""Which control cycles become samples, and which frames go with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from act_camera_lifecycle.driver import Frame
from act_camera_lifecycle.frame_buffer import FrameBuffer
from act_dataset.rotations import Vector
from act_lifecycle.interfaces.control_sample import ControlSample


@dataclass(frozen=True)
class Reading:
    """A signal at one time, and the times of the two readings that it was made from."""

    values: Vector
    before_ns: int
    after_ns: int
    """-1 if the earlier one is held."""


@dataclass(frozen=True)
class Aligned:
    sample: ControlSample
    """The cycle that was in force at `time_ns`."""
    frames: Mapping[str, Frame | None]
    """By camera name. None where the buffer holds no frame that is old enough."""
    time_ns: int
    readings: Mapping[str, Reading | None] = field(default_factory=dict)
    """What was interpolated, by signal. None where there is no reading that is old enough."""


class Alignment(Protocol):
    """Turns one episode's cycles, given in order, into its samples."""

    @property
    def backlog(self) -> int:
        """The most samples that one more cycle, and then the end, can bring."""

    def add(self, sample: ControlSample) -> list[Aligned]:
        """Returns the samples that are now complete. Raises DataError for a cycle that it cannot use."""

    def flush(self) -> list[Aligned]: ...


class CausalAlignment:
    """Every `stride`-th cycle from the first one given, each with the newest frames not later than it."""

    backlog = 2

    def __init__(self, stride: int, buffers: Mapping[str, FrameBuffer]) -> None:
        self._stride = stride
        self._buffers = buffers
        self._origin_seq: int | None = None
        self._waiting: ControlSample | None = None

    def add(self, sample: ControlSample) -> list[Aligned]:
        """Returns the samples that are now complete.

        A cycle waits for the next one before its frames are chosen: a frame is stamped before it is
        copied, so one stamped just before the cycle may not be in its buffer yet.
        """
        complete = self.flush()
        if self._origin_seq is None:
            self._origin_seq = sample.control_seq
        if (sample.control_seq - self._origin_seq) % self._stride == 0:
            self._waiting = sample
        return complete

    def flush(self) -> list[Aligned]:
        sample, self._waiting = self._waiting, None
        if sample is None:
            return []
        time_ns = sample.control_monotonic_ns
        frames = {name: buffer.newest_not_after(time_ns) for name, buffer in self._buffers.items()}
        return [Aligned(sample, frames, time_ns)]
