"""How closely an arm followed a replay or a policy: its lag, its errors and a grade."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from act_dataset.gripper import GripperState, gripper_states, is_open

Floats = NDArray[np.float64]

MIN_CYCLES = 10
MAX_CYCLES = 1_000_000
MAX_LAG_S = 2.5
GRADES = ("excellent", "good", "fair", "poor")
LIMITS = {"position_mm": (2.0, 5.0, 15.0), "rotation_deg": (0.5, 1.5, 5.0), "gripper_percent": (2.0, 5.0, 10.0)}
"""For each grade but the last: the most that the p95 may be, or the gripper's mean."""
_PEAK_FACTOR = 4  # the arm's largest error may be this many times the limit

_MM_PER_QUATERNION = 600.0  # a radian weighs as much as 300 mm
_LEAST_MOTION_MM = 1.0
_LEAST_GRIPPER_MOTION = 0.02
_FIT_POINTS = 5000


@dataclass(frozen=True, eq=False)
class Track:
    """One row for each control cycle. Poses are the tool's: x y z in metres, then qx qy qz qw."""

    cycle_s: Floats
    sent_s: Floats
    """When the target left for the arm."""
    measured_s: Floats
    """When the feedback arrived."""
    asked_pose: Floats
    """By the replay or the policy, before the limiter."""
    sent_pose: Floats
    measured_pose: Floats
    gripper_asked: Floats
    """0 is closed and 1 open."""
    gripper_measured: Floats


@dataclass(frozen=True, eq=False)
class Evaluation:
    track: Track
    lag_s: float | None
    """From sending a target to the feedback that shows the arm there. None if the data cannot tell."""
    gripper_lag_s: float | None
    given_offset_s: float | None
    errors: Mapping[str, Floats]
    """For each cycle, under the names in LIMITS."""
    limiter_mm: float
    """The furthest that a sent target was from the one asked for."""

    @property
    def offset_s(self) -> float:
        return _offset_s(self.given_offset_s, self.lag_s)

    def figures(self, name: str) -> dict[str, float]:
        values = self.errors[name]
        median, p95 = np.percentile(values, (50, 95)).tolist()
        return {"mean": float(values.mean()), "median": median, "p95": p95, "max": float(values.max())}

    def grade_of(self, name: str) -> str:
        figures = self.figures(name)
        # A 0/1 gripper's error is all or nothing, so only its mean says much.
        score = figures["mean"] if name == "gripper_percent" else max(figures["p95"], figures["max"] / _PEAK_FACTOR)
        for grade, limit in zip(GRADES[:-1], LIMITS[name], strict=True):
            if score <= limit:
                return grade
        return GRADES[-1]

    @property
    def grade(self) -> str:
        return max(map(self.grade_of, LIMITS), key=GRADES.index)


def evaluate(track: Track, time_offset_s: float | None = None) -> Evaluation:
    """Compare each measurement with what was asked for one lag earlier. `time_offset_s` replaces the arm's lag."""
    held_s = _mid_hold(track.sent_s)
    sent, measured = (
        _continuous_quaternions(track.sent_pose),
        _continuous_quaternions(track.measured_pose, track.sent_pose[0]),
    )
    weights = np.array([1e3] * 3 + [_MM_PER_QUATERNION] * 4)
    lag_s = estimate_lag_s(held_s, sent * weights, track.measured_s, measured * weights, _LEAST_MOTION_MM)
    expected = interpolate(
        track.measured_s - _offset_s(time_offset_s, lag_s), held_s, _continuous_quaternions(track.asked_pose)
    )
    position_mm, rotation_deg = pose_errors(expected, measured)

    # The gripper has a link and a motor of its own, so the arm's lag says nothing of it.
    cycle_s, reported = track.cycle_s, track.gripper_measured
    asked = _reachable_gripper_targets(cycle_s, track.gripper_asked, reported)
    gripper_lag_s = estimate_lag_s(cycle_s, asked[:, None], cycle_s, reported[:, None], _LEAST_GRIPPER_MOTION)
    nearest = np.searchsorted(_mid_hold(cycle_s)[:-1], cycle_s - (gripper_lag_s or 0.0))
    errors = dict(zip(LIMITS, (position_mm, rotation_deg, 100 * abs(reported - asked[nearest])), strict=True))
    limiter_mm = float(pose_errors(track.asked_pose, sent)[0].max())
    return Evaluation(track, lag_s, gripper_lag_s, time_offset_s, errors, limiter_mm)


def estimate_lag_s(
    command_s: Floats, command: Floats, measured_s: Floats, measured: Floats, least_motion: float
) -> float | None:
    """The delay that best aligns the command with the measurement. A constant offset, such as sag, is ignored.

    None if the command hardly moves, or if no delay up to MAX_LAG_S explains most of the motion.
    """
    stride = math.ceil(len(measured) / _FIT_POINTS)
    measured_s, measured = measured_s[::stride], measured[::stride]

    def error_variance(lag_s: float) -> float:
        return float((measured - interpolate(measured_s - lag_s, command_s, command)).var(axis=0).sum())

    motion = float(measured.var(axis=0).sum())
    if min(motion, command.var(axis=0).sum()) < least_motion**2:
        return None
    coarse_s = min(np.arange(0, MAX_LAG_S + 0.015, 0.01).tolist(), key=error_variance)
    lag_s: float = min((coarse_s + np.linspace(-0.01, 0.01, 41)).clip(0).tolist(), key=error_variance)
    return lag_s if lag_s <= MAX_LAG_S and error_variance(lag_s) < motion / 4 else None


def pose_errors(first: ArrayLike, second: ArrayLike) -> tuple[Any, Any]:
    """The distance in mm and the angle in degrees between two poses, or between each pair of rows."""
    poses = np.asarray(first, float), np.asarray(second, float)
    a, b = (pose[..., 3:] / np.linalg.norm(pose[..., 3:], axis=-1, keepdims=True) for pose in poses)
    chord = np.minimum(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return 1e3 * np.linalg.norm(poses[0][..., :3] - poses[1][..., :3], axis=-1), np.degrees(4 * np.arcsin(chord / 2))


def _reachable_gripper_targets(times_s: Floats, asked: Floats, reported: Floats) -> Floats:
    """Raise each closing target to where an object stopped the fingers, so that a grasp is not counted as error."""
    reachable = asked.copy()
    states = gripper_states(times_s, asked, reported)
    edges = np.flatnonzero(np.diff(~is_open(asked, reported), prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        if GripperState.HOLDING in states[start:end]:
            reachable[start:end] = np.maximum(asked[start:end], reported[start:end].min())
    return reachable


def _offset_s(given_s: float | None, lag_s: float | None) -> float:
    return (lag_s or 0.0) if given_s is None else given_s


def _mid_hold(times_s: Floats) -> Floats:
    """The middle of the time for which each target is held. Interpolating between these times adds no delay."""
    return np.append((times_s[:-1] + times_s[1:]) / 2, times_s[-1])


def _continuous_quaternions(poses: Floats, start: Floats | None = None) -> Floats:
    """With no change of sign from one quaternion to the next, so that they can be interpolated."""
    turns = poses[:, 3:]
    before = np.vstack([turns[0] if start is None else start[3:], turns[:-1]])
    signs = np.cumprod(np.where((turns * before).sum(axis=1) < 0, -1.0, 1.0))
    return np.hstack([poses[:, :3], turns * signs[:, None]])


def interpolate(wanted_s: Floats, times_s: Floats, rows: Floats) -> Floats:
    """Before the first row and after the last, the value is held constant."""
    return np.column_stack([np.interp(wanted_s, times_s, column) for column in rows.T])
