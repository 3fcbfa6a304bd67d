import math

import numpy as np
import pytest

from teleop_bench import Bench, headset
from xr_rm_teleop.control.pacing import Pacer


def starts_ms(speed_fraction, late_ms):
    pacer, starts = Pacer(100, 0), [0]
    for index in range(40):
        starts.append(pacer.next_start_ns(starts[-1], starts[-1], speed_fraction) + (index == 5) * late_ms * 10**6)
    return np.array(starts) / 1e6


def test_lateness_is_made_up_only_as_far_as_the_speed_limit_allows():
    assert np.diff(starts_ms(1.0, 25)).min() == 10
    assert np.diff(starts_ms(0.9, 25)).min() == 9
    assert np.diff(starts_ms(0.0, 25)).min() == 7.5
    assert starts_ms(0.9, 25)[-1] == starts_ms(0.0, 25)[-1] == 400


def test_a_long_stall_is_not_made_up():
    assert starts_ms(0.0, 1000)[-1] == 400 + 1000 - 30


def send_gaps(fractions, compute_ms):
    """In periods of 90 Hz. Every sleep ends 0.1 ms late."""
    pacer, start_ns, sends_ns = Pacer(90, 0), 0, []
    for fraction, took_ms in zip(fractions, compute_ms, strict=True):
        sends_ns.append(start_ns + 100_000 + round(took_ms * 1e6))
        start_ns = pacer.next_start_ns(start_ns + 100_000, sends_ns[-1], fraction)
    return np.diff(sends_ns) * 90 / 1e9


@pytest.mark.parametrize("compute_ms", [(0.4, 0.4), (1, 1.5), (1.5, 2), (2, 2)])
def test_the_rate_holds_at_full_speed_however_long_the_cycle_computes(compute_ms):
    gaps = send_gaps(np.ones(900), np.random.default_rng(0).uniform(*compute_ms, 900))
    assert 89.9 < 90 / gaps.mean() < 90.01


def test_at_full_speed_the_rate_gives_way_a_little_to_more_jitter_than_the_wire_may_have():
    assert 89 < 90 / send_gaps(np.ones(900), np.random.default_rng(0).uniform(1, 2, 900)).mean() < 90


def test_uneven_cycles_at_full_speed_never_add_up_to_more_than_the_limit():
    random = np.random.default_rng(0)
    gaps = send_gaps(np.ones(900), random.uniform(1, 2, 900) + 8 * (random.random(900) < 0.05))[30:]
    ahead = np.cumsum(1 - gaps)
    assert gaps.min() > 170 / 180 - 0.01
    assert (ahead - np.minimum.accumulate(ahead)).max() < 0.07


@pytest.mark.parametrize(("share", "compute_ms"), [(0.4, (1, 2)), (0.7, (1, 2)), (2, (1.5, 2))])
def test_at_first_run_limits_the_rate_holds_and_no_step_is_longer_than_announced(share, compute_ms):
    bench, announced, taken = Bench(limits={}), [], []
    bench.press("grip")
    for index in range(360):
        outcome = bench.hold(position=tuple(headset(left=share * 0.05 * math.sin(index / 45))))[0]
        announced.append(bench.cycle.limiter.speed_fraction)
        taken.append(np.linalg.norm(outcome.tcp_command_velocity[:3]) / 0.1)
    assert max(taken) > min(share, 1) * 0.95
    assert (np.array(taken[1:]) <= np.array(announced[:-1]) + 1e-3).all()
    gaps = send_gaps(announced, np.random.default_rng(0).uniform(*compute_ms, 360))
    assert 90 / gaps.mean() == pytest.approx(90, abs=0.1)
    assert share > 1 or (gaps >= taken[1:]).all()
