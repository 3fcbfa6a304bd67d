"""An episode's delays, measured from its own data: the arm's lag, and how late each wrist camera's images are."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.evaluation.tracking import Floats, estimate_lag_s
from act_dataset.finding import Finding
from act_dataset.layouts import cartesian, joint
from act_dataset.layouts.detection import LayoutKind
from act_dataset.quality.camera_delay import Estimate, Signal, estimate_delay
from act_dataset.quality.episode_figures import still_tolerances
from act_dataset.quality.image_motion import ImageMotion
from act_dataset.reader import Episode

# Joint feedback is a few milliseconds late itself, and some cameras stamp the end of the exposure.
MAX_DISAGREEMENT_MS = 15.0
_MAX_ARRIVAL_JITTER_S = 0.015
_SCENE_DISTANCE_M = 0.3  # moving this far shifts the picture about as much as turning by a radian


@dataclass(frozen=True)
class CameraDelay(Estimate):
    """The mean time from exposure to arrival."""

    stamped_ms: float | None = None
    """The same by the file's exposure times, if it has them."""


@dataclass(frozen=True)
class Delays:
    arm_lag: Estimate
    cameras: Mapping[str, CameraDelay]


@dataclass(frozen=True)
class Spread:
    """Of the episodes in which a delay is known."""

    episodes: int
    median_ms: float | None = None
    min_ms: float | None = None
    max_ms: float | None = None


@dataclass(frozen=True)
class DelaySummary:
    episodes: int
    arm_lag: Spread
    cameras: Mapping[str, Spread]
    action_shift_ms: int | None
    """The value to give to the export."""


@dataclass(frozen=True, eq=False)
class _Timeline:
    """One camera's times and its arm's motion, a row for each sample."""

    arrival_s: Floats
    feedback_s: Floats
    arm_rad: Floats
    hardware_s: Floats | None = None
    exposed_s: Floats | None = None


def measure_delays(episode: Episode, motions: Mapping[str, ImageMotion]) -> Delays:
    cameras = {name: _camera_delay(_timeline(episode, name), motion) for name, motion in motions.items()}
    return Delays(_arm_lag(episode), cameras)


def delay_warnings(delays: Delays) -> Iterator[Finding]:
    for name, delay in delays.cameras.items():
        if delay.ms is not None and delay.stamped_ms is not None:
            limit_ms = MAX_DISAGREEMENT_MS + (delay.error_ms or 0)
            if abs(delay.ms - delay.stamped_ms) > limit_ms:
                yield Finding(
                    "exposure_time_mismatch",
                    f"{name} is {delay.ms:.0f} ms late by its motion and {delay.stamped_ms:.0f} ms by its exposure "
                    f"times, limit {limit_ms:.0f} apart; either those times are wrong, or the joint feedback is late",
                )


def summarise(episodes: Sequence[Delays]) -> DelaySummary | None:
    if not episodes:
        return None
    lag = _spread([each.arm_lag for each in episodes])
    names = sorted({name for each in episodes for name in each.cameras})
    cameras = {name: _spread([each.cameras[name] for each in episodes if name in each.cameras]) for name in names}
    return DelaySummary(len(episodes), lag, cameras, None if lag.median_ms is None else round(lag.median_ms))


def _spread(estimates: Sequence[Estimate]) -> Spread:
    known = [each.ms for each in estimates if each.ms is not None]
    return Spread(len(known), statistics.median(known), min(known), max(known)) if known else Spread(0)


def _arm_lag(episode: Episode) -> Estimate:
    """By the rows' times, because those are what an export shifts by."""
    times_s, arm = episode.sample_times_s, list(episode.robot.arm_dims)
    still = np.asarray(still_tolerances(episode.robot), float)[arm]
    sent, measured = episode.action[:, arm] / still, episode.state[:, arm] / still
    # At a constant speed, a lag cannot be told from an offset.
    line = np.column_stack([np.ones_like(times_s), times_s])
    if (sent - line @ np.linalg.lstsq(line, sent, rcond=None)[0]).var(axis=0).sum() < 1:
        return Estimate(unknown="the targets hardly change speed")
    if (lag_s := estimate_lag_s(times_s, sent, times_s, measured, least_motion=1)) is None:
        return Estimate(unknown="the arm does not follow its targets")
    return Estimate(1e3 * lag_s)


def _camera_delay(timeline: _Timeline, motion: ImageMotion) -> CameraDelay:
    stamped_ms = None
    if timeline.exposed_s is not None:
        stamped_ms = 1e3 * float(np.mean(timeline.arrival_s - timeline.exposed_s))
    picture_s = _steady_arrival_s(timeline)
    new, fresh = _advances(picture_s) & ~np.array(motion.repeated), _advances(timeline.feedback_s)
    picture = Signal(picture_s[new], motion.travel()[new])
    arm = Signal(timeline.feedback_s[fresh], timeline.arm_rad[fresh])
    return CameraDelay(**vars(estimate_delay(picture, arm)), stamped_ms=stamped_ms)


def _steady_arrival_s(timeline: _Timeline) -> Floats:
    """Arrival times without their jitter: the camera's own spacing, moved to the mean of the arrivals.

    So an error in the offset of the exposure times has no effect on the measured delay.
    """
    arrival_s, hardware_s = timeline.arrival_s, timeline.hardware_s
    if timeline.exposed_s is not None:
        steady_s: Floats = timeline.exposed_s + np.mean(arrival_s - timeline.exposed_s)
    elif hardware_s is not None and np.isfinite(hardware_s).all() and np.ptp(hardware_s) > 0:
        elapsed_s = hardware_s - hardware_s[0]
        steady_s = np.polyval(np.polyfit(elapsed_s, arrival_s, 1), elapsed_s)
    else:
        return arrival_s
    return steady_s if np.std(arrival_s - steady_s) < _MAX_ARRIVAL_JITTER_S else arrival_s


def _advances(times_s: Floats) -> NDArray[np.bool_]:
    """Which rows are later than all before them."""
    return np.diff(np.maximum.accumulate(times_s), prepend=-np.inf) > 0


def _timeline(episode: Episode, name: str) -> _Timeline:
    if episode.layout.kind is LayoutKind.CARTESIAN:  # its poses are interpolated to the image's arrival
        from act_dataset.trajectories import si_poses  # imports SciPy, which is slow

        arrival_s = episode[cartesian.IMAGE_NS] / 1e9
        exposed_s = _exposed_s(episode, cartesian.EXPOSED_NS, episode[cartesian.IMAGE_NS])
        arm_rad = _tool_travel_rad(si_poses(episode.state))
        return _Timeline(arrival_s, arrival_s, arm_rad, episode[cartesian.HARDWARE_MS] / 1e3, exposed_s)
    arm_rad = episode.state[:, _carrying_joints(episode, name)].astype(float)
    if episode.layout.kind is LayoutKind.FOREIGN:
        return _Timeline(episode.sample_times_s, episode.sample_times_s, arm_rad)
    poses = episode[joint.TOOL_POSE].astype(float)
    if np.isfinite(poses).all() and np.allclose(np.linalg.norm(poses[:, 3:], axis=1), 1, atol=1e-3):
        arm_rad = _tool_travel_rad(poses)
    [camera] = (each for each in joint.cameras_of(episode.robot) if each.name == name)
    return _Timeline(
        episode[camera.host_ns] / 1e9,
        episode[joint.FEEDBACK_NS] / 1e9,
        arm_rad,
        episode[camera.hardware_ms] / 1e3,
        _exposed_s(episode, camera.exposed_ns, episode[camera.host_ns]),
    )


def _tool_travel_rad(poses: Floats) -> Floats:
    """The tool's small moves and turns, each in its own frame, summed. Flow follows these more closely than the joints.

    Poses are metres, then qx qy qz qw. The arithmetic is written out because SciPy is slow to import.
    """
    axis, scalar, next_axis, next_scalar = poses[:-1, 3:6], poses[:-1, 6:], poses[1:, 3:6], poses[1:, 6:]
    # The inverse of each rotation, applied to the next rotation and to the step in position.
    turns = 2 * (scalar * next_axis - next_scalar * axis - np.cross(axis, next_axis))
    turns *= np.sign((poses[:-1, 3:] * poses[1:, 3:]).sum(axis=1, keepdims=True))
    steps = np.diff(poses[:, :3], axis=0)
    steps = steps + 2 * np.cross(axis, np.cross(axis, steps) - scalar * steps)
    return np.cumsum(np.vstack([np.zeros(6), np.hstack([steps / _SCENE_DISTANCE_M, turns])]), axis=0)


def _exposed_s(episode: Episode, path: str, arrival_ns: NDArray[Any]) -> Floats | None:
    """None for a file without exposure times, and for a camera that mostly gave its arrival times as those."""
    if path not in episode.file or (exposed_ns := episode[path]).shape != arrival_ns.shape:
        return None
    return exposed_ns / 1e9 if exposed_ns.dtype.kind == "i" and np.mean(exposed_ns == arrival_ns) < 0.5 else None


def _carrying_joints(episode: Episode, camera: str) -> list[int]:
    """With two arms, the camera's name says which: left_elbow moves cam_left_wrist."""
    robot = episode.robot
    of_side = [dim for dim in robot.arm_dims if robot.state_names[dim].partition("_")[0] in camera.split("_")]
    return of_side or list(robot.arm_dims)
