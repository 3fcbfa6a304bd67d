"""What every CameraDriver does. A new driver adds its bench to camera_benches.py, under its name in the table."""

import contextlib
import itertools
import time

import numpy as np
import pytest

import camera_benches
from act_camera_lifecycle.driver import find_cameras, make_driver
from act_camera_lifecycle.drivers.table import DRIVERS
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal
from camera_benches import OTHER_SERIAL, SERIAL
from isolation import wait_for


@pytest.fixture(scope="module")
def simulator_address():
    with camera_benches.simulator_process() as address:
        yield address


@pytest.fixture(params=[*DRIVERS, "simulator"])
def bench(request):
    arguments = [request.getfixturevalue("simulator_address")] if request.param == "simulator" else []
    with getattr(camera_benches, request.param)(*arguments) as bench:
        yield bench


@pytest.fixture
def make_camera(bench):
    with contextlib.ExitStack() as undo:

        def make(**changes):
            camera = make_driver(CameraSettings(**{"serial": SERIAL} | bench.settings | changes))
            undo.callback(camera.stop)
            return camera

        yield make


def next_frame(camera):
    return wait_for(lambda: camera.read(0.5), "a frame")


def test_start_describes_the_configured_camera(bench, make_camera):
    info = make_camera().start()
    assert (info.serial, info.width, info.height, info.fps) == (SERIAL, 640, 480, 30)
    assert bench.settings["model"].lower() in info.model.lower()
    assert info.simulated == bench.simulated
    assert (info.exposure_us, info.white_balance_k) == (None, None)
    assert (info.intrinsics.cx, info.intrinsics.cy) == pytest.approx((320, 240), abs=5)


def test_frames_are_rgb_copies_in_order_stamped_when_they_arrive(bench, make_camera):
    camera = make_camera()
    camera.start()
    bench.stream(True)
    frames, pixels_on_arrival = [], []
    for _ in range(4):
        before_ns = time.monotonic_ns()
        frames.append(frame := next_frame(camera))
        assert before_ns <= frame.host_ns <= time.monotonic_ns()
        assert (frame.image.shape, frame.image.dtype, frame.depth) == ((480, 640, 3), np.uint8, None)
        assert frame.image.flags.c_contiguous
        pixels_on_arrival.append(frame.image.copy())
    for earlier, later in itertools.pairwise(frames):
        assert earlier.number < later.number
        assert earlier.hardware_ms < later.hardware_ms
        assert not np.shares_memory(earlier.image, later.image)
    camera.stop()
    assert np.array_equal([frame.image for frame in frames], pixels_on_arrival)


def test_a_silent_camera_gives_no_frame_and_can_be_started_again(bench, make_camera):
    bench.stream(False)
    camera = make_camera()
    camera.start()
    assert camera.read(0.1) is None
    camera.stop()
    camera.stop()
    camera.start()
    bench.stream(True)
    assert next_frame(camera)


def test_no_other_camera_or_mode_is_ever_substituted(bench, make_camera):
    with pytest.raises(Refusal, match="serial 999") as absent:
        make_camera(serial="999").start()
    assert SERIAL in str(absent.value)
    assert OTHER_SERIAL in str(absent.value)
    with pytest.raises(Refusal, match=f"(?i)is an? .*{bench.settings['model']}"):
        make_camera(model=bench.other_model).start()
    with pytest.raises(Refusal, match="640x480"):
        make_camera(fps=90).start()
    assert make_camera().start().serial == SERIAL  # no refusal has kept the device


def test_a_camera_has_one_reader_at_a_time(bench, make_camera):
    first, second = make_camera(), make_camera()
    first.start()
    with pytest.raises(Refusal, match=r"in use|close any other program") as busy:
        second.start()
    assert "\n" not in str(busy.value)
    first.stop()
    second.start()
    bench.stream(True)
    assert next_frame(second)


def test_an_unplugged_camera_is_refused_until_it_is_plugged_in(bench, make_camera):
    if bench.plug is None:
        pytest.skip("this SDK's software device cannot be unplugged")
    camera = make_camera()
    camera.start()
    bench.plug(False)
    with pytest.raises(Refusal, match="is gone"):
        camera.read(1.0)
    camera.stop()
    with pytest.raises(Refusal, match=f"serial {SERIAL}"):
        camera.start()
    bench.plug(True)
    camera.start()
    bench.stream(True)
    assert next_frame(camera)


@pytest.mark.parametrize("bench", DRIVERS, indirect=True)
def test_discovery_lists_each_camera_and_leaves_it_free(bench, make_camera):
    camera, other = find_cameras([bench.settings["driver"]])
    assert (camera.serial, other.serial) == (SERIAL, OTHER_SERIAL)
    assert bench.other_model in other.model
    assert make_camera().start().model == camera.model
