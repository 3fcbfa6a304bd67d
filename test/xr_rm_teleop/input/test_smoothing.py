"""A noisy hand on a bad link, from the packets to the commands. The clock is handed in, so no figure varies."""

import math
from dataclasses import replace

import numpy as np
import pytest

from hand_paths import EVERY_3_S, GRIP_S, NO_TREMOR, START_S, packets, play, reach, rms, still, wander
from teleop_bench import RIG, Bench
from xr_rm_sim.operator.wifi import Stall
from xr_rm_sim.realism import IDEAL, TYPICAL

either_link = pytest.mark.parametrize("stamped", [True, False])


def assert_smooth(stream, path, lag_s=0.06):
    bench = Bench()
    commands = play(stream, bench).since(START_S)
    measured_lag_s, error_m = commands.lag_and_error(path)
    assert commands.jerk_rad_s3 < 100 and measured_lag_s <= lag_s and error_m <= 0.003
    assert bench.cycle.arbiter.clutch_engaged


def steady(speed_m_s, stop_s):
    """To the left. It stops at once, as against a table."""
    return lambda time_s: (np.clip(time_s, START_S, stop_s) - START_S) * np.array([-speed_m_s, 0, 0, 0, 0, 0])


@either_link
@pytest.mark.parametrize("backlog", ["delivered", "lost"])
def test_a_noisy_hand_is_followed_smoothly_and_promptly_through_stalls(stamped, backlog):
    stream = packets(wander(8), 6.9, 7, stalls=EVERY_3_S, stamped=stamped)
    if backlog == "lost":  # the bridge polls, so of a burst it may see only the newest
        stream = list({packet.arrived_ns: packet for packet in stream}.values())
    assert_smooth(stream, wander(8))


STAMPS = {
    "restarts": lambda index, stamp_ns: stamp_ns if index < 200 else stamp_ns % 10**9,
    "is set back a little": lambda index, stamp_ns: stamp_ns - 50_000_000 * (index > 200),
    "is set forward": lambda index, stamp_ns: stamp_ns + 300_000_000 * (index > 200),
    "stops": lambda index, stamp_ns: 5,
    "counts milliseconds": lambda index, stamp_ns: stamp_ns // 10**6,
    "is garbage": lambda index, stamp_ns: index**9 * 2654435761 % 2**62,
    "is slow": lambda index, stamp_ns: stamp_ns - index * 14_000,
    "is fast": lambda index, stamp_ns: stamp_ns + index * 14_000,
}


@pytest.mark.slow
@pytest.mark.parametrize("clock", STAMPS)
def test_a_senders_bad_clock_does_no_harm(clock):
    stream = packets(wander(8), 5, 8)
    assert_smooth([replace(each, stamp_ns=STAMPS[clock](i, each.stamp_ns)) for i, each in enumerate(stream)], wander(8))


@either_link
def test_a_still_hand_moves_nothing(stamped):
    shift_m = play(packets(still, 6.9, 9, stalls=EVERY_3_S, stamped=stamped)).since(GRIP_S).shift_m
    assert 0 < rms(shift_m - shift_m.mean(axis=0)) < 1e-4
    assert np.abs(shift_m).max() < 5e-4


def test_a_slow_small_move_arrives_in_full():
    shift_m = play(packets(reach((0, 0.002, 0)), 3)).since(2.5).shift_m
    assert shift_m.mean(axis=0) == pytest.approx([0, 0.002, 0], abs=2e-4)


@pytest.mark.parametrize("path", [reach((-0.2, 0, 0)), steady(0.2, 2.0)], ids=["reach", "abrupt stop"])
def test_the_arm_overshoots_by_under_5_mm(path):
    limits = RIG["limits"] | {"tcp_speed_m_s": 0.6, "joint_speed_deg_s": 150.0, "joint_acceleration_deg_s2": 1500.0}
    left_m = -play(packets(path, 3, 10), Bench(limits=limits)).shift_m[:, 0]
    assert left_m[-1] == pytest.approx(0.2, abs=1e-3) and left_m.max() < 0.205


@either_link
def test_a_hand_that_stops_during_a_stall_is_overrun_by_a_bounded_distance(stamped):
    left_m = -play(packets(steady(0.2, 1.6), 3, stalls=[Stall(1.6, 1.78)], stamped=stamped)).shift_m[:, 0]
    assert left_m[-1] == pytest.approx(0.12, abs=1e-3) and left_m.max() < 0.14


@either_link
@pytest.mark.parametrize(("stall_s", "slowest", "fastest"), [(0.07, 0.6, 1.4), (0.17, -0.01, 2)])
def test_a_short_stall_is_bridged_and_no_burst_is_chased(stamped, stall_s, slowest, fastest):
    commands = play(packets(steady(0.08, 3), 3.6, stalls=[Stall(2, 2 + stall_s)], stamped=stamped))
    speeds = -np.diff(commands.shift_m[160:250, 0]) * 90 / 0.08
    assert slowest < speeds.min() and speeds.max() < fastest
    assert commands.shift_m[-1] == pytest.approx([-0.16, 0, 0], abs=1e-3)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("at_s", [GRIP_S, 1.5])
@pytest.mark.parametrize(
    "glitch", [{"position": (0.22, -0.4, -0.3)}, {"position": (0, 0, 0)}, {"quaternion": (0, 1, 0, 1)}]
)
def test_a_glitch_of_a_few_packets_is_dropped(glitch, at_s, count):
    stream, first, bench = packets(still, 2), math.ceil((at_s - 0.003) * 72), Bench()
    stream[first : first + count] = [replace(packet, **glitch) for packet in stream[first : first + count]]
    commands = play(stream, bench)
    assert np.abs(commands.shift_m).max() < 5e-4 and np.degrees(np.ptp(commands.q, axis=0)).max() < 0.5
    assert bench.cycle.arbiter.clutch_engaged and not bench.said


@either_link
def test_buttons_and_the_release_act_in_their_own_cycle_even_in_a_burst_or_a_glitch(stamped):
    bench, stream = Bench(), packets(steady(0.1, 3), 2.07, stalls=[Stall(2, 2.09)], stamped=stamped)
    stream[-3] = replace(stream[-3], trigger=1.0)
    stream[-1] = replace(stream[-1], grip=False, position=(0, 0, 0))
    play(stream, bench)
    assert bench.outcomes[-2].qp_attempted and not bench.outcomes[-1].qp_attempted
    assert bench.cycle.hand.trigger.count == 1 and not bench.cycle.arbiter.clutch_engaged
    assert bench.cycle.hand.packet.position == (0, 0, 0)  # what the sample reports


@pytest.mark.slow
@pytest.mark.parametrize("rate_hz", [30, 60, 120, 400])
def test_an_unstamped_sender_may_have_any_rate(rate_hz):
    realism = replace(NO_TREMOR, headset_rate_hz=rate_hz)
    commands = play(packets(wander(11), 4, realism=realism, stamped=False)).since(START_S)
    lag_s, error_m = commands.lag_and_error(wander(11))
    assert lag_s < 0.075 and error_m < 0.003


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_typical_link_breaks_no_limit_and_makes_no_tracking_fault(seed):
    bench = Bench()
    play(packets(wander(seed), 8, seed, realism=TYPICAL, stalls=None, stamped=seed > 0), bench)
    bench.assert_within_limits()
    assert not bench.has_said("tracking fault") and not bench.has_said("recentred")


@either_link
def test_a_computed_hand_that_stops_abruptly_is_not_passed(stamped):
    realism = replace(IDEAL, link_jitter_s=0.001, tremor_m=0, tremor_deg=0)
    left_m = -play(packets(steady(0.1, 2.003), 2.6, realism=realism, stamped=stamped)).shift_m[:, 0]
    assert left_m[-1] == pytest.approx(0.1003, abs=1e-5) and left_m.max() < left_m[-1] + 1e-5
