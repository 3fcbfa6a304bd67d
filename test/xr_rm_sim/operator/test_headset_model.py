"""The simulated headset and its link have the figures that the manual states."""

import dataclasses
import itertools

import numpy as np
import pytest

from xr_rm_sim.operator.tracking import TrackedHand
from xr_rm_sim.operator.wifi import Stall, WifiLink, random_stalls
from xr_rm_sim.realism import IDEAL, TYPICAL

TIMES_S = np.arange(72 * 30) / 72


def arrivals_s(realism, seed=0, stalls=None):
    link = WifiLink(realism, np.random.default_rng(seed), stalls)
    return np.array([link.arrival_s(time_s) for time_s in TIMES_S])


def errors(realism):
    """Of a still hand: millimetres on three axes, then degrees on three."""
    hand = TrackedHand(realism, np.random.default_rng(0))
    poses = np.array([np.concatenate(hand.measure(time_s, np.zeros(3), np.eye(4)[3])) for time_s in TIMES_S])
    return np.hstack([1000 * poses[:, :3], np.degrees(2 * poses[:, 3:6])])


def test_a_still_hand_has_tracking_noise_and_a_tremor_of_8_to_12_hz():
    noise = errors(dataclasses.replace(TYPICAL, tremor_m=0, tremor_deg=0))
    assert noise.std(axis=0) == pytest.approx([0.2] * 3 + [0.1] * 3, rel=0.1)
    tremor = errors(TYPICAL) - noise
    assert tremor.std(axis=0) == pytest.approx([0.15] * 3 + [0.05] * 3, rel=0.2)
    power = (np.abs(np.fft.rfft(tremor, axis=0)) ** 2).sum(axis=1)
    assert power[abs(np.fft.rfftfreq(len(TIMES_S), 1 / 72) - 10) < 2.2].sum() > 0.95 * power.sum()


def test_packets_arrive_late_and_in_order_as_the_seed_decides():
    assert (np.diff(arrivals_s(TYPICAL)) >= 0).all()
    assert (arrivals_s(TYPICAL) == arrivals_s(TYPICAL)).all()
    assert (arrivals_s(TYPICAL) != arrivals_s(TYPICAL, seed=1)).all()
    assert (arrivals_s(TYPICAL, stalls=[]) - TIMES_S).std() == pytest.approx(0.004, rel=0.1)
    assert (arrivals_s(IDEAL) == TIMES_S).all()


def test_what_a_stall_holds_back_arrives_at_its_end():
    held = (TIMES_S >= 1) & (TIMES_S < 1.25)
    assert (arrivals_s(IDEAL, stalls=[Stall(1, 1.25)]) == np.where(held, 1.25, TIMES_S)).all()


def test_stalls_last_70_ms_on_average_and_a_few_pass_the_input_timeout():
    starts_s, ends_s = np.array(list(itertools.islice(random_stalls(TYPICAL, np.random.default_rng(0)), 20_000))).T
    lengths_s = ends_s - starts_s
    assert np.diff(starts_s).mean() == pytest.approx(3.07, rel=0.03)
    assert (lengths_s.min(), lengths_s.mean(), lengths_s.max()) == pytest.approx((0.03, 0.07, 0.3), rel=0.03)
    assert ((lengths_s > 0.08).mean(), (lengths_s > 0.2).mean()) == pytest.approx((0.29, 0.014), rel=0.2)
