"""Frame numbers from a device's clock."""

import numpy as np
import pytest

from act_camera_lifecycle.drivers.frame_times import FrameCounter


@pytest.mark.parametrize("fps", [30, 60])
def test_each_lost_frame_leaves_one_step_despite_jitter_and_a_drifting_rate(fps):
    random = np.random.default_rng(fps)
    times_us = np.cumsum(np.linspace(1, 1.1, 5000) * 1e6 / fps) + random.normal(0, 300, 5000)
    arrived = np.flatnonzero(random.random(5000) > 0.02)
    counter = FrameCounter(fps)
    numbers = [counter.count(round(times_us[index]))[0] for index in arrived]
    assert np.array_equal(np.diff(numbers), np.diff(arrived))


def test_a_camera_that_halves_its_rate_does_not_keep_losing_frames():
    counter = FrameCounter(60)
    numbers = [counter.count(int(time_us))[0] for time_us in np.cumsum([16_667] * 20 + [33_333] * 100)]
    assert numbers[-1] - len(numbers) <= 3
