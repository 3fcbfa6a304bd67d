"""Which of an episode's samples become the rows of an episode."""

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import DataError
from act_dataset.reader import Episode

MAX_GAP_S = 1.0
# LeRobot keeps time as float32, whose rounding passes its 0.1 ms tolerance soon after this.
MAX_DURATION_S = 1000
MAX_SLIP_PERIODS = 0.75
IDLE_MARGIN_S = 0.25
IDLE_SHARE = 0.01


def choose_samples(episode: Episode, *, trim_idle: bool) -> NDArray[np.int64]:
    """The sample for each row. Samples are only repeated or skipped, so image, state and action stay together."""
    first, last = 0, episode.count - 1
    if trim_idle:
        first, last = _active_span(episode)
    times_s = episode.sample_times_s[first : last + 1]
    gaps_s = np.diff(times_s)
    if gaps_s.max(initial=0) > MAX_GAP_S:
        raise DataError("sample_gap", f"{gaps_s.max():.3g} s without a sample, limit {MAX_GAP_S:g}; record it again")
    if (duration_s := times_s[-1] - times_s[0]) > MAX_DURATION_S:
        raise DataError("too_long", f"{duration_s:.0f} s, limit {MAX_DURATION_S}; record shorter episodes")
    return first + resample(times_s, whole_fps(episode))


def whole_fps(episode: Episode) -> int:
    """LeRobot's rate is an integer."""
    return max(round(episode.fps), 1)


def resample(times_s: NDArray[np.float64], fps: float) -> NDArray[np.int64]:
    """For each tick at `fps`, the next sample if it is on time, else the nearest.

    Always taking the nearest would turn jitter into a burst of repeats and skips whenever the clocks are
    half a period apart.
    """
    ticks = (times_s - times_s[0]) * fps
    chosen, last = [0], len(ticks) - 1
    while chosen[-1] < last and (tick := len(chosen)) <= ticks[last] + MAX_SLIP_PERIODS:
        sample = chosen[-1] + 1
        if abs(ticks[sample] - tick) > MAX_SLIP_PERIODS:
            after = min(int(np.searchsorted(ticks, tick)), last)
            nearest = after if ticks[after] - tick < tick - ticks[after - 1] else after - 1
            sample = max(nearest, chosen[-1])
        chosen.append(sample)
    chosen[-1] = last  # if it was not reached, it is within a quarter period of this tick
    return np.array(chosen, np.int64)


def _active_span(episode: Episode) -> tuple[int, int]:
    """The first and last sample to keep. Motion is measured as a share of the gripper's or the arm's range."""
    grippers = list(episode.robot.gripper_dims)
    values = np.stack([episode.state, episode.action], axis=1)
    widest = np.delete(np.ptp(values, axis=0), grippers, axis=1).max()
    tolerance = np.full(values.shape[2], IDLE_SHARE * widest)
    tolerance[grippers] = IDLE_SHARE * episode.robot.gripper_open
    away_from_start = np.flatnonzero((abs(values - values[0]) > tolerance).any(axis=(1, 2)))
    away_from_end = np.flatnonzero((abs(values - values[-1]) > tolerance).any(axis=(1, 2)))
    if not (len(away_from_start) and len(away_from_end)):
        raise DataError("idle", "nothing moves, so trimming would leave nothing; exclude the episode")
    margin = round(IDLE_MARGIN_S * episode.fps)
    return max(int(away_from_start[0]) - 1 - margin, 0), min(int(away_from_end[-1]) + 1 + margin, episode.count - 1)
