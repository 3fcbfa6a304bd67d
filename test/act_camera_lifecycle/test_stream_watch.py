import numpy as np
import pytest

from act_camera_lifecycle.settings import CameraSettings
from act_camera_lifecycle.stream_watch import TICK_S, StreamWatch


class Stream:
    def __init__(self):
        self.watch = StreamWatch("cam_high", CameraSettings(serial="1", model="D455"))
        self.now_s, self.number = 0.0, 0
        self._random = np.random.default_rng(0)

    def run(self, duration_s, fps):
        """The first problem while frames come at `fps`, with 1 ms of jitter."""
        for tick in range(round(duration_s / TICK_S)):
            for index in range(int(tick * TICK_S * fps), int((tick + 1) * TICK_S * fps)):
                self.number += 1
                self.watch.frame(self.number, int((self.now_s + index / fps + self._random.normal(0, 1e-3)) * 1e9))
            if problem := self.watch.tick():
                return problem
        self.now_s += duration_s
        return None


@pytest.fixture
def warm():
    stream = Stream()
    assert stream.run(4.9, 30) is None
    assert not stream.watch.warm
    assert stream.run(0.3, 30) is None
    assert stream.watch.warm
    return stream


def test_a_healthy_camera_stays_healthy_and_its_rate_is_measured(warm):
    assert warm.run(120, 30) is None
    assert warm.watch.fps == pytest.approx(30, abs=0.3)


@pytest.mark.parametrize(("fps", "within_s"), [(15, 0.8), (25, 2.0)])
def test_a_slow_camera_is_named_with_its_rate(warm, fps, within_s):
    problem = warm.run(within_s, fps)
    assert problem.reason == "camera_slow"
    assert problem.detail.startswith("cam_high: 26.")


def test_a_slow_camera_fails_its_warm_up():
    stream = Stream()
    assert stream.run(5.2, 20).reason == "camera_slow"


def test_silence_is_a_fault_after_half_a_second(warm):
    assert warm.run(0.4, 0) is None
    assert warm.run(0.2, 0).reason == "camera_silent"


@pytest.mark.parametrize("pause_s", [0.2, 3.0])
def test_a_paused_host_is_not_blamed_on_the_camera(warm, pause_s):
    warm.now_s += pause_s
    assert warm.watch.tick() is None
    assert warm.run(3, 30) is None


def test_a_counter_restart_is_a_fault_once_warm(warm):
    warm.number = 0
    assert warm.run(0.1, 30).reason == "camera_restarted"


def test_a_counter_restart_during_the_warm_up_starts_it_again():
    stream = Stream()
    stream.run(3, 30)
    stream.number = 0
    assert stream.run(4, 30) is None
    assert not stream.watch.warm
    assert stream.run(1.2, 30) is None
    assert stream.watch.warm
