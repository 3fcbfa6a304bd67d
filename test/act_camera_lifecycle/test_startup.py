"""A camera that opens and stays silent."""

import threading

import pytest

from act_camera_lifecycle import startup
from act_camera_lifecycle.startup import start_streaming
from act_lifecycle.errors import Refusal


class Camera:
    """Silent until its `good_start`th start."""

    def __init__(self, good_start):
        self.calls, self._good_start = [], good_start

    def start(self):
        self.calls.append("start")
        return "info"

    def read(self, timeout_s):
        return "frame" if self.calls.count("start") >= self._good_start else None

    def stop(self):
        self.calls.append("stop")


class ResettableCamera(Camera):
    def reset(self):
        self.calls.append("reset")


@pytest.fixture(autouse=True)
def quick_bus(monkeypatch):
    for wait in ("_LEAVES_BUS_S", "_RETURNS_TO_BUS_S"):
        monkeypatch.setattr(startup, wait, 0)


@pytest.mark.parametrize(
    ("good_start", "calls"), [(1, "start"), (2, "start stop start"), (3, "start stop start stop reset start")]
)
def test_it_is_restarted_and_then_reset_only_as_far_as_needed(good_start, calls):
    camera = ResettableCamera(good_start)
    assert start_streaming(camera, 0.01) == "info"
    assert camera.calls == calls.split()


@pytest.mark.parametrize(("kind", "tried"), [(Camera, "a restart;"), (ResettableCamera, "a restart and a reset;")])
def test_one_that_stays_silent_is_refused_and_left_stopped(kind, tried):
    camera = kind(good_start=9)
    with pytest.raises(Refusal, match=f"no frame in 0.01 s, even after {tried}"):
        start_streaming(camera, 0.01)
    assert camera.calls[-1] == "stop"


def test_one_that_does_not_come_back_from_its_reset_is_refused_with_the_cause():
    class Vanishing(ResettableCamera):
        def start(self):
            if "reset" in self.calls:
                raise Refusal("it is absent")
            return super().start()

    with pytest.raises(Refusal, match="a reset failed: it is absent"):
        start_streaming(Vanishing(good_start=9), 0.01)


def test_a_shutdown_ends_the_wait():
    camera, stopping = ResettableCamera(good_start=9), threading.Event()
    stopping.set()
    with pytest.raises(Refusal, match="shut down"):
        start_streaming(camera, 600, stopping)
    assert camera.calls == ["start", "stop"]
