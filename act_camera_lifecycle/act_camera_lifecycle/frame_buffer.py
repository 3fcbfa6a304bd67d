"""The last few frames of one camera."""

import dataclasses
from collections import deque

from act_camera_lifecycle.driver import Frame


class FrameBuffer:
    """One thread appends and any may read. Frames are handed out by reference."""

    def __init__(self, capacity: int) -> None:
        self._frames: deque[Frame] = deque(maxlen=capacity)
        self._received_count = 0

    def append(self, frame: Frame) -> None:
        self._received_count += 1
        self._frames.append(dataclasses.replace(frame, received_count=self._received_count))

    def newest_not_after(self, time_ns: int) -> Frame | None:
        """The newest frame that had arrived by `time_ns`, however old; None if the buffer holds none."""
        # copy() is atomic, where iterating a deque during an append raises.
        return next((frame for frame in reversed(self._frames.copy()) if frame.host_ns <= time_ns), None)
