"""A hand's path through a modelled headset and link into the control cycle, and measures of the commands."""

import dataclasses
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from teleop_bench import Bench
from xr_rm_sim.operator.tracking import TrackedHand, turned
from xr_rm_sim.operator.wifi import Stall, WifiLink
from xr_rm_sim.realism import TYPICAL
from xr_rm_teleop.input.clutch import base_from_headset
from xr_rm_teleop.input.packet import Packet

NO_TREMOR = dataclasses.replace(TYPICAL, tremor_m=0, tremor_deg=0)
EVERY_3_S = tuple(Stall(start_s, start_s + 0.07) for start_s in range(3, 60, 3))
GRIP_S, START_S = 0.5, 1.0
_EPOCH_NS = 1_790_000_000 * 10**9
_REST_M, _LEVEL = np.array([0.2, -0.4, -0.3]), np.array([0.0, 0, 0, 1])


def minimum_jerk(phase):
    phase = np.clip(phase, 0, 1)
    return phase**3 * (10 - 15 * phase + 6 * phase**2)


# A path gives, for a time or a column of times, the hand's shift and rotation vector in the headset's axes.
def still(time_s):
    return np.zeros(6) * time_s


def reach(shift_m, duration_s=1.0):
    return lambda time_s: minimum_jerk((time_s - START_S) / duration_s) * np.array([*shift_m, 0, 0, 0])


def wander(seed):
    """On each axis two sines of 0.1 to 0.5 Hz, each of 25 mm or 4 degrees."""
    random = np.random.default_rng(seed)
    tones = [(random.uniform(0.1, 0.5, 6), random.uniform(0, math.tau, 6)) for _ in range(2)]
    size = np.repeat([0.025, math.radians(4)], 3)

    def path(time_s):
        waves = sum(np.sin(math.tau * hz * time_s + phase_rad) for hz, phase_rad in tones)
        return minimum_jerk((time_s - START_S) / 1.5) * size * waves

    return path


def packets(path, seconds, seed=0, *, realism=NO_TREMOR, stalls=(), stamped=True, hand="right"):
    """In order of arrival, which is counted from 0. Grip is held from GRIP_S on."""
    tracker = TrackedHand(realism, np.random.default_rng([seed, 1]))
    link = WifiLink(realism, np.random.default_rng([seed, 2]), stalls)
    stream = []
    for time_s in np.arange(0.003, seconds, 1 / realism.headset_rate_hz).tolist():
        offset = path(time_s)
        position, quaternion = tracker.measure(time_s, _REST_M + offset[:3], turned(_LEVEL, offset[3:]))
        stream.append(
            Packet(
                hand=hand,
                grip=time_s >= GRIP_S,
                position=tuple(position.tolist()),
                quaternion=tuple(quaternion.tolist()),
                stamp_ns=_EPOCH_NS + round(time_s * 1e9) if stamped else 0,
                arrived_ns=round(link.arrival_s(time_s) * 1e9),
            )
        )
    return stream


class Commands(NamedTuple):
    """One row for each cycle. `shift_m` is the TCP's since the start, in the headset's axes."""

    time_s: np.ndarray
    q: np.ndarray
    shift_m: np.ndarray

    def since(self, start_s):
        return Commands(*(column[self.time_s >= start_s] for column in self))

    @property
    def jerk_rad_s3(self):
        """The RMS over cycles and joints."""
        return rms(np.diff(self.q, 3, axis=0).ravel() / np.diff(self.time_s).mean() ** 3)

    def lag_and_error(self, path):
        """The delay of the hand's path that fits the TCP's best, in seconds, and the RMS distance that is left."""
        lags_s = np.arange(-0.05, 0.3, 0.0005)
        errors_m = [rms(self.shift_m - path(self.time_s[:, None] - lag_s)[:, :3]) for lag_s in lags_s]
        return lags_s[np.argmin(errors_m)], min(errors_m)


def rms(rows):
    return math.sqrt(np.square(rows).sum() / len(rows))


def play(stream, bench=None):
    """Each packet goes to the first cycle after its arrival."""
    bench = bench or Bench()
    start_ns, period_ns = bench.now_ns, int(10**9 / bench.rate_hz)
    waiting = deque(sorted(stream, key=lambda packet: packet.arrived_ns))
    outcomes = []
    while waiting:
        arrived = []
        while waiting and start_ns + waiting[0].arrived_ns <= bench.now_ns + period_ns:
            packet = waiting.popleft()
            arrived.append(dataclasses.replace(packet, arrived_ns=start_ns + packet.arrived_ns))
        outcomes.append(bench.step(*arrived))
    positions_m = np.array([outcome.tcp_command.position for outcome in outcomes])
    return Commands(
        np.array([outcome.control_monotonic_ns - start_ns for outcome in outcomes]) / 1e9,
        np.array([outcome.q_target for outcome in outcomes]),
        (positions_m - positions_m[0]) @ base_from_headset(bench.settings, 0),
    )
