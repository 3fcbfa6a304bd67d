"""Modelled episodes under the CR5 rig's own settings, whose 30 fps camera has no frame to spare."""

from dataclasses import replace

import numpy as np
import pytest

from act_tools.doctor.recorder_model import RecorderModel
from act_tools.doctor.stream import Stream
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_sim.realism import TYPICAL

FRAMES = 300_000
FEEDBACK_PERIOD_S = 0.008


@pytest.fixture
def reasons(tmp_path):
    rig = load_rig(RigOptions(rig="cr5", use_sim=True), tmp_path)
    camera = rig.cameras["top"]

    def of_rejected_episodes(lost, jitter_s, count, duration_s):
        numbers = np.flatnonzero(~lost)
        times_s = numbers / camera.fps + np.random.default_rng(0).normal(0, jitter_s, len(numbers))
        gaps_ns = np.diff(np.sort(times_s * 1e9).astype(np.int64))
        stream = replace(Stream.flawless(camera, camera.fps), number_steps=np.diff(numbers), gaps_ns=gaps_ns)
        model = RecorderModel(rig.recorder, rig.arms["right"], {"top": stream}, FEEDBACK_PERIOD_S)
        return [finding.reason for finding in model.rejections(count, duration_s)]

    return of_rejected_episodes


def at_random(ratio):
    return np.random.default_rng(1).random(FRAMES) < ratio


def test_the_typical_simulators_camera_costs_none_of_100_of_the_shortest_episodes(reasons):
    assert reasons(at_random(TYPICAL.frame_loss_ratio), TYPICAL.camera_jitter_s, 100, 2.3) == []


@pytest.mark.slow
@pytest.mark.parametrize(("loss_ratio", "duration_s"), [(1 / 300, 30), (1 / 40, 20)])
def test_with_random_losses_and_5_ms_of_jitter_95_of_100_episodes_are_saved(reasons, loss_ratio, duration_s):
    rejected = reasons(at_random(loss_ratio), 0.005, 100, duration_s)
    print(f"rejected: {rejected}")
    assert len(rejected) <= 5


def test_a_camera_that_loses_one_frame_in_15_is_always_rejected(reasons):
    assert reasons(np.arange(FRAMES) % 15 == 0, 0.004, 10, 5) == ["camera_frame_loss"] * 10


@pytest.mark.parametrize(("in_a_row", "expected"), [(2, set()), (3, {"sample_gap"})])
def test_two_lost_frames_in_a_row_pass_and_three_do_not(reasons, in_a_row, expected):
    assert set(reasons(np.arange(FRAMES) % 150 < in_a_row, 0.002, 5, 10)) == expected
