"""The share of episodes that a camera would let through, from a short measurement of its stream."""

import numpy as np
from numpy.typing import ArrayLike

from act_dataset.layouts import joint
from act_dataset.quality.figures import frame_ages_ms
from act_dataset.quality.joint_rules import stream_findings
from act_dataset.quality.limits import QualityLimits
from act_dataset.robots import RM75

_EPISODES = 100
_MARGIN_NS = 1e9  # of frames before and after a modelled episode
_COLUMNS = joint.cameras_of(RM75)[0]  # Any camera's names serve.


def expected_yield(
    arrivals_ns: ArrayLike,
    numbers: ArrayLike,
    limits: QualityLimits,
    *,
    sample_rate_hz: float = 30.0,
    duration_s: float = 20.0,
) -> float:
    """From 0 to 1, for the joint layout. Give each measured frame's arrival and the camera's number for it.

    Episodes are modelled by drawing at random from the measured steps in number and the measured delays, and are
    judged by the recorder's rules. A loss too rare to show in the measurement is not in the result.
    """
    measured_ns, measured_numbers = np.asarray(arrivals_ns, np.int64), np.asarray(numbers, np.int64)
    steps = np.diff(measured_numbers)
    if len(steps) < 2 or steps.min() < 0 or not steps.any():
        return 0.0
    since_ns, counted = measured_ns - measured_ns[0], measured_numbers - measured_numbers[0]
    period_ns = np.polyfit(counted, since_ns, 1)[0]
    if period_ns < 1e6:  # All came in one burst.
        return 0.0
    delays_ns = since_ns - counted * period_ns
    delays_ns -= np.median(delays_ns)
    frame_count = int((duration_s * 1e9 + 2 * _MARGIN_NS) / (period_ns * steps.mean())) + 1
    sample_times_ns = np.arange(max(round(duration_s * sample_rate_hz), 2)) * 1e9 / sample_rate_hz

    random, saved = np.random.default_rng(0), 0
    for _ in range(_EPISODES):
        frame_numbers = random.choice(steps, frame_count).cumsum()
        # Frames arrive in order, so a late one holds up those behind it.
        host_ns = np.maximum.accumulate(frame_numbers * period_ns + random.choice(delays_ns, frame_count))
        control_ns = host_ns[0] + random.uniform(0.5, 1) * _MARGIN_NS + sample_times_ns
        newest = np.searchsorted(host_ns, control_ns, side="right") - 1
        columns = {
            joint.CONTROL_NS: control_ns,
            _COLUMNS.host_ns: host_ns[newest],
            _COLUMNS.frame_number: frame_numbers[newest],
            _COLUMNS.received_count: newest,
        }
        fresh = frame_ages_ms(columns, _COLUMNS).max() <= limits.max_frame_age_ms
        saved += bool(fresh and not list(stream_findings(columns, _COLUMNS, limits)))
    return saved / _EPISODES
