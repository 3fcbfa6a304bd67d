"""The image is the clock: the arm, its target and the gripper are interpolated to each frame's arrival."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from act_camera_lifecycle.driver import Frame
from act_camera_lifecycle.frame_buffer import FrameBuffer
from act_dataset.finding import DataError
from act_dataset.layouts.cartesian import FEEDBACK, OPENING, SIGNALS, TARGET
from act_dataset.poses import pose_values
from act_dataset.rotations import Vector, slerp
from act_lifecycle.interfaces.control_sample import ControlSample
from act_recorder_lifecycle.episode.samples import is_driven, require_joint_count
from act_recorder_lifecycle.rows.alignment import Aligned, Reading

POSE, ROTATION, JOINTS = slice(0, 7), slice(3, 7), slice(7, None)
"""Where these are in a reading of the arm. In a target, the gripper's opening follows the joints."""

_LONGEST_SILENCE_NS = 200_000_000
_LONGEST_WAIT_NS = 400_000_000  # for a later reading; by then the earlier one is too old for any episode
_HISTORY = 1024  # readings, which covers that wait at any control rate
_FRAMES_PER_CYCLE = 4  # at most: 120 fps and 30 ms


class Track:
    """One signal's recent readings, in order of time."""

    def __init__(self, *, has_rotation: bool) -> None:
        self._has_rotation = has_rotation
        self._points: deque[tuple[int, Vector]] = deque(maxlen=_HISTORY)

    def add(self, time_ns: int, values: Sequence[float]) -> None:
        """A reading that is no newer than the last is that one, repeated by a later cycle."""
        if not self.reaches(time_ns):
            self._points.append((time_ns, np.array(values, float)))

    def reaches(self, time_ns: int) -> bool:
        return bool(self._points) and self._points[-1][0] >= time_ns

    def at(self, time_ns: int) -> Reading | None:
        """Between the readings on either side. Past the last one it is held, never extrapolated."""
        after = None
        for before in reversed(self._points):
            if before[0] <= time_ns:
                break
            after = before
        else:
            return None
        before_ns, start = before
        if after is None:
            return Reading(start, before_ns, time_ns if before_ns == time_ns else -1)
        after_ns, end = after
        fraction = (time_ns - before_ns) / (after_ns - before_ns)
        values = start + fraction * (end - start)
        if self._has_rotation:
            values[ROTATION] = slerp(start[ROTATION], end[ROTATION], fraction)
        return Reading(values, before_ns, after_ns)


class InterpolatedAlignment:
    """Every frame from the first target on. Each waits until all three signals have a later reading."""

    def __init__(self, camera: str, buffer: FrameBuffer, joint_count: int) -> None:
        self._camera = camera
        self._buffer = buffer
        self._joint_count = joint_count
        self._tracks = {signal.name: Track(has_rotation=signal is not OPENING) for signal in SIGNALS}
        self._cycles: deque[ControlSample] = deque(maxlen=_HISTORY)
        self._waiting: deque[Frame] = deque()
        self._collected_until_ns: int | None = None

    @property
    def backlog(self) -> int:
        return len(self._waiting) + _FRAMES_PER_CYCLE

    def add(self, sample: ControlSample) -> list[Aligned]:
        require_joint_count(sample, self._joint_count, "q_actual", "q_target")
        now_ns = sample.control_monotonic_ns
        # In a cycle that sends nothing the last target still applies, so a pause is flat and not a ramp.
        target_ns = sample.action_monotonic_ns if sample.command_sent else now_ns
        self._track(sample, target_ns)
        if self._collected_until_ns is None:
            self._collected_until_ns = target_ns
        for frame in frames_between(self._buffer, self._collected_until_ns, now_ns):
            self._waiting.append(frame)
            self._collected_until_ns = frame.host_ns
        # With no frame there is no row for the rules to check, so the operator would not be told.
        if is_driven(sample) and (silent_ns := now_ns - self._collected_until_ns) > _LONGEST_SILENCE_NS:
            raise DataError(
                "camera_frame_stale", f"{self._camera} {silent_ns / 1e6:.0f} ms, limit {_LONGEST_SILENCE_NS / 1e6:g}"
            )
        complete = []
        while self._waiting and self._is_due(self._waiting[0].host_ns, now_ns):
            complete.append(self._aligned(self._waiting.popleft()))
        return complete

    def flush(self) -> list[Aligned]:
        """The frames still waiting have no reading after them, so the episode ends before them."""
        self._waiting.clear()
        return []

    def _track(self, sample: ControlSample, target_ns: int) -> None:
        self._cycles.append(sample)
        if sample.feedback_valid:
            self._tracks[FEEDBACK.name].add(sample.feedback_monotonic_ns, _arm(sample.tcp_current, sample.q_actual))
        self._tracks[TARGET.name].add(target_ns, (*_arm(sample.tcp_command, sample.q_target), sample.gripper_target))
        # A gripper that only acknowledges has no time of its own.
        measured_ns = sample.gripper_monotonic_ns
        self._tracks[OPENING.name].add(
            measured_ns if measured_ns >= 0 else sample.control_monotonic_ns, (sample.gripper_state,)
        )

    def _is_due(self, time_ns: int, now_ns: int) -> bool:
        return now_ns - time_ns > _LONGEST_WAIT_NS or all(track.reaches(time_ns) for track in self._tracks.values())

    def _aligned(self, frame: Frame) -> Aligned:
        while len(self._cycles) > 1 and self._cycles[1].control_monotonic_ns <= frame.host_ns:
            self._cycles.popleft()
        readings = {name: track.at(frame.host_ns) for name, track in self._tracks.items()}
        return Aligned(self._cycles[0], {self._camera: frame}, frame.host_ns, readings)


def frames_between(buffer: FrameBuffer, after_ns: int, until_ns: int) -> list[Frame]:
    """Oldest first."""
    frames: list[Frame] = []
    while (frame := buffer.newest_not_after(until_ns)) and frame.host_ns > after_ns:
        frames.append(frame)
        until_ns = frame.host_ns - 1
    return frames[::-1]


def _arm(pose: Any, joints: Sequence[float]) -> tuple[float, ...]:
    return (*pose_values(pose), *joints)
