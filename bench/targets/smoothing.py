"""Following a noisy hand over Wi-Fi, from the hand to the command, through the whole control cycle."""

import math
from functools import partial
from typing import NamedTuple
from unittest import mock

import numpy as np

from hand_paths import EVERY_3_S, GRIP_S, NO_TREMOR, START_S, packets, play, reach, rms, still, wander
from targets.row import Row, figure
from targets.smoothing_peers import GaussianWindow, OneEuro
from teleop_bench import RIG, Bench
from xr_rm_sim.realism import TYPICAL
from xr_rm_teleop.input import follower, smoothing

SEEDS = (101, 102, 103)  # not those on which the low-pass was tuned
SECONDS = 12.9
PEERS = {
    "One Euro": [partial(OneEuro, beta=beta) for beta in (0, 10)],
    "Gaussian window": [partial(GaussianWindow, peak=peak) for peak in (0, 1)],
}
# Wide enough that the reach does not make the clutch slip, which would hide an overshoot.
FAST = RIG["limits"] | {"tcp_speed_m_s": 0.6, "joint_speed_deg_s": 150.0, "joint_acceleration_deg_s2": 1500.0}
SLIM = {"tool_radius_m": 0.01, "camera_radius_m": 0}  # the backward reach ends near the arm itself


class Following(NamedTuple):
    jerk_rad_s3: float
    lag_ms: float
    error_mm: float


def against_other_filters(_folder):
    for stamped, link in ((True, "stamped"), (False, "unstamped")):
        ours = _following(stamped)
        yield Row(f"Jerk, RMS, {link}", ours.jerk_rad_s3, "rad/s³", "<", 100)
        yield Row(f"Lag, {link}", ours.lag_ms, "ms", "≤", 60)
        yield Row(f"Path error, RMS, {link}", ours.error_mm, "mm", "≤", 3)
        for name, variants in PEERS.items():
            peer = min(_tuned(variant, ours.lag_ms, stamped) for variant in variants)
            note = f"{figure(peer.jerk_rad_s3)} rad/s³ at {figure(peer.lag_ms)} ms"
            yield Row(f"Jerk over that of a {name}, {link}", ours.jerk_rad_s3 / peer.jerk_rad_s3, "", "≤", 0.5, note)
        yield Row(f"Overshoot of 20 cm in 1 s, {link}", _overshoot_mm(stamped), "mm", "<", 5)
        note = f"with tremor: {figure(_still_mm(stamped, TYPICAL))}"
        yield Row(f"Motion with a still hand, RMS, {link}", _still_mm(stamped, NO_TREMOR), "mm", "<", 0.1, note)
    for lag_s in (0.0, smoothing.LAG_S, 0.03):
        with mock.patch.object(smoothing, "LAG_S", lag_s):
            ours = _following(stamped=True)
            note = f"lag {figure(ours.lag_ms)} ms, jerk {figure(ours.jerk_rad_s3)} rad/s³"
            yield Row(f"Overshoot with the filter's lag at {lag_s * 1e3:g} ms", _overshoot_mm(True), "mm", note=note)


def _following(stamped):
    results = []
    for seed in SEEDS:
        path = wander(seed)
        commands = play(packets(path, SECONDS, seed, stalls=EVERY_3_S, stamped=stamped)).since(START_S)
        lag_s, error_m = commands.lag_and_error(path)
        results.append((commands.jerk_rad_s3, lag_s * 1e3, error_m * 1e3))
    jerks, lags, errors = np.transpose(results)
    return Following(rms(jerks), lags.mean(), rms(errors))


def _tuned(peer, lag_ms, stamped):
    """Its time constant is searched until its lag is from ours to 2 ms more."""
    time_constant_s = 0.005
    for _ in range(10):
        with mock.patch.object(follower, "Smoother", partial(peer, time_constant_s=time_constant_s)):
            result = _following(stamped)
        if 0 <= result.lag_ms - lag_ms <= 2:
            return result
        time_constant_s = max(time_constant_s + (lag_ms + 1 - result.lag_ms) / 1e3, time_constant_s / 2)
    raise RuntimeError(f"{peer.func.__name__} lags {result.lag_ms:.1f} ms, and could not be tuned to {lag_ms:.1f}")


def _overshoot_mm(stamped):
    """The worst of a reach to the left, one backward and one down."""
    overshoots_m = []
    for seed, direction in zip(SEEDS, ((-1, 0, 0), (0, 0, 1), (0, -1, 0)), strict=True):
        stream = packets(reach(np.multiply(direction, 0.2)), 2.9, seed, stamped=stamped)
        along_m = play(stream, Bench(limits=FAST, collisions=SLIM)).shift_m @ direction
        if not math.isclose(along_m[-1], 0.2, abs_tol=0.001):
            raise RuntimeError(f"the reach along {direction} ended at {along_m[-1]:.4f} m, not 0.2")
        overshoots_m.append(along_m.max() - 0.2)
    return max(overshoots_m) * 1e3


def _still_mm(stamped, realism):
    """The distance from the mean position."""
    streams = (packets(still, SECONDS, seed, realism=realism, stalls=EVERY_3_S, stamped=stamped) for seed in SEEDS)
    shifts_m = [play(stream).since(GRIP_S).shift_m for stream in streams]
    return rms(np.concatenate([shift_m - shift_m.mean(axis=0) for shift_m in shifts_m])) * 1e3
