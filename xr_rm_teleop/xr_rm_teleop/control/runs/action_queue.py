"""Timed actions, and the target that they give at any moment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from act_lifecycle.errors import Refusal
from xr_rm_teleop.control.geometry import Array, Pose, from_quaternion, from_rotation_vector

JOINTS, POSE = 0, 1
MAX_QUEUED = 20_000
# The limiter trails its target, so the last target is kept a little longer. After that the arm brakes.
_KEEP_LAST_NS = 200_000_000
_FURTHEST_NS = 3600 * 10**9


@dataclass(frozen=True, eq=False)
class Chunk:
    """An ActionChunk."""

    run_id: int
    kind: int
    times_ns: NDArray[np.int64]
    targets: Array
    gripper: Array


def target_rows(kind: int, values: Array, count: int, joint_count: int) -> Array:
    """One row for each target. Raises Refusal unless they can be acted on."""
    if kind not in (JOINTS, POSE):
        raise Refusal(f"kind is {kind}; use {JOINTS} for joints or {POSE} for poses")
    width = joint_count if kind == JOINTS else 7
    if len(values) != count * width:
        raise Refusal(f"{len(values)} values for {count} targets; this arm needs {width} for each")
    rows = values.reshape(count, width)
    # Far beyond any joint or reach: degrees or millimetres, which would drive the arm to a workspace limit.
    if not (np.abs(rows) <= 7).all():
        raise Refusal(f"a target holds {rows.flat[np.argmin(np.abs(rows) <= 7)]:g}; send finite radians or metres")
    if kind == POSE and (np.abs(np.linalg.norm(rows[:, 3:], axis=1) - 1) > 0.01).any():
        raise Refusal("a pose's quaternion is not of length 1")
    return rows


def as_pose(row: Array) -> Pose:
    return Pose(row[:3], from_quaternion(row[3:].tolist()))


class ActionQueue:
    def __init__(self, joint_count: int) -> None:
        self._joint_count = joint_count
        self._kind: int | None = None
        self._times_ns: NDArray[np.int64] = np.zeros(0, np.int64)
        self._rows: Array = np.zeros((0, 0))  # the target, then the gripper

    def add(self, chunk: Chunk, now_ns: int) -> None:
        """Raises Refusal for a malformed chunk."""
        times_ns = chunk.times_ns
        targets = target_rows(chunk.kind, chunk.targets, len(times_ns), self._joint_count)
        if len(chunk.gripper) != len(times_ns) or not ((chunk.gripper >= 0) & (chunk.gripper <= 1)).all():
            raise Refusal("each action needs one gripper value from 0 to 1")
        if (np.abs(times_ns.astype(float) - now_ns) > _FURTHEST_NS).any() or (np.diff(times_ns) <= 0).any():
            raise Refusal("times must increase, and be within an hour of now on CLOCK_MONOTONIC")
        if self._kind not in (None, chunk.kind):
            raise Refusal("a run cannot change between joints and poses")
        self._kind, rows = chunk.kind, np.column_stack((targets, chunk.gripper))

        current = max(int(np.searchsorted(self._times_ns, now_ns, "right")) - 1, 0)
        kept = slice(current, int(np.searchsorted(self._times_ns, times_ns[0])))
        kept_ns = self._times_ns[kept].copy()
        if len(kept_ns) and now_ns - self._times_ns[-1] <= _KEEP_LAST_NS:
            if self._times_ns[-1] < now_ns < times_ns[0]:
                kept_ns[-1] = now_ns  # the way to the next action begins now, not in the past
            times_ns, rows = np.concatenate((kept_ns, times_ns)), np.concatenate((self._rows[kept], rows))
        if len(times_ns) > MAX_QUEUED:
            raise Refusal(f"{len(times_ns)} actions are queued, limit {MAX_QUEUED}; send them as they fall due")
        self._times_ns, self._rows = times_ns, rows

    def at(self, now_ns: int) -> tuple[Pose | Array, float] | None:
        """The target and the gripper's. None before the first action is due, and once they have run out."""
        times_ns = self._times_ns
        index = int(np.searchsorted(times_ns, now_ns, "right")) - 1
        if index < 0 or now_ns - times_ns[-1] > _KEEP_LAST_NS:
            return None
        following = min(index + 1, len(times_ns) - 1)
        interval_ns = float(times_ns[following] - times_ns[index])
        fraction = float(now_ns - times_ns[index]) / interval_ns if interval_ns else 0.0
        start, end, gripper = self._rows[index, :-1], self._rows[following, :-1], float(self._rows[index, -1])
        if self._kind == JOINTS:
            return start + fraction * (end - start), gripper
        pose = as_pose(start)
        shift, turn = pose.displacement_to(as_pose(end))
        return Pose(pose.position + fraction * shift, from_rotation_vector(fraction * turn) @ pose.rotation), gripper
