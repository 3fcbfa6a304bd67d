"""Measurements of an episode in any layout. They need two samples or more, all finite."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from act_dataset.gripper import GripperTracker, is_open
from act_dataset.reader import Episode
from act_dataset.robots import Robot

GAP_PERIODS = 1.5
_STILL = {"rad": 0.005, "mm": 1.0, "deg": 0.3, "": 0.02}
_IDLE_WINDOW_S = 0.25


@dataclass(frozen=True, slots=True)
class Figures:
    robot: Robot
    count: int
    fps: float
    """The nominal rate."""
    duration_s: float
    cameras: dict[str, tuple[int, int]]
    """Each camera's (height, width)."""
    camera_serials: tuple[str, ...]
    compressed: bool
    simulated: bool
    motion_digest: str
    """Equal for copies of one episode."""
    idle_ratio: float
    idle_start_s: float
    idle_end_s: float
    gripper_closes: bool
    travel: float
    """The length of the measured path: of the tool in mm for a Cartesian robot, else of the joints in rad."""
    start_state: tuple[float, ...]
    state_range: tuple[tuple[float, ...], tuple[float, ...]]
    """Each dimension's minimum, then each one's maximum."""
    action_range: tuple[tuple[float, ...], tuple[float, ...]]
    # The rest are None for a file without timestamps.
    measured_fps: float | None = None
    drop_rate: float | None = None
    """The share of samples missing, against the nominal rate."""
    gap_count: int | None = None
    max_gap_ms: float | None = None
    interval_std_ms: float | None = None

    @property
    def grade(self) -> str | None:
        if self.drop_rate is None:
            return None
        if self.drop_rate < 0.01:
            return "excellent"
        if self.drop_rate < 0.05:
            return "good"
        return "fair" if self.drop_rate <= 0.10 else "poor"


def still_tolerances(robot: Robot) -> NDArray[np.float64]:
    """For each dimension, the change that is too small to count as motion."""
    return np.array([_STILL[unit] * (1 if unit else robot.gripper_open) for unit in robot.units])


def idle_samples(episode: Episode) -> NDArray[np.bool_]:
    """True where neither state nor action has changed since a moment before, nor will by a moment after."""
    values, index = np.hstack([episode.state, episode.action]), np.arange(episode.count)
    tolerances, reach = np.tile(still_tolerances(episode.robot), 2), max(round(_IDLE_WINDOW_S * episode.fps), 1)
    before, after = (values.take(index + shift, axis=0, mode="clip") for shift in (-reach, reach))
    return np.asarray((np.maximum(abs(values - before), abs(values - after)) <= tolerances).all(axis=1))


def measure(episode: Episode) -> Figures:
    robot, times_s, idle = episode.robot, episode.sample_times_s, idle_samples(episode)
    duration_s, moving_s = float(times_s[-1]), times_s[~idle]
    path = episode.state[:, [dim for dim in robot.arm_dims if robot.units[dim] == robot.units[0]]].astype(float)
    intervals_s = np.diff(times_s)
    expected = max(round(duration_s * episode.fps) + 1, episode.count)
    timed = episode.times_s is not None and duration_s > 0
    return Figures(
        robot=robot,
        count=episode.count,
        fps=episode.fps,
        duration_s=duration_s,
        cameras={camera: episode.image_size(camera) for camera in episode.cameras},
        camera_serials=tuple(str(episode.attributes[name]) for name in episode.attributes if name.endswith("_serial")),
        compressed=all(frames.compressed for frames in episode.frames.values()),
        simulated=episode.simulated,
        motion_digest=episode.motion_digest,
        idle_ratio=float(idle.mean()),
        idle_start_s=float(moving_s[0]) if len(moving_s) else duration_s,
        idle_end_s=duration_s - float(moving_s[-1]) if len(moving_s) else 0.0,
        gripper_closes=any(_grasps(episode, dim) for dim in robot.gripper_dims),
        travel=float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum()),
        start_state=tuple(episode.state[0].tolist()),
        state_range=_range(episode.state),
        action_range=_range(episode.action),
        measured_fps=(episode.count - 1) / duration_s if timed else None,
        drop_rate=(expected - episode.count) / expected if timed else None,
        gap_count=int((intervals_s > GAP_PERIODS / episode.fps).sum()) if timed else None,
        max_gap_ms=float(intervals_s.max()) * 1e3 if timed else None,
        interval_std_ms=float(intervals_s.std()) * 1e3 if timed else None,
    )


def _grasps(episode: Episode, dim: int) -> bool:
    targets, measured = (rows[:, dim] / episode.robot.gripper_open for rows in (episode.action, episode.state))
    # Tracking every row would double the time of a check. In a run of open rows, only the first changes the state.
    opened, tracker = is_open(targets, measured), GripperTracker()
    rows = np.flatnonzero(~(opened & np.roll(opened, 1)))
    times_s = episode.sample_times_s
    return any(tracker.update(times_s[row], float(targets[row]), float(measured[row])).grasping for row in rows)


def _range(values: NDArray[np.float32]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    return tuple(values.min(axis=0).tolist()), tuple(values.max(axis=0).tolist())
