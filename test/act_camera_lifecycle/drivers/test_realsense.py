"""What is particular to the RealSense driver. test_contract.py has the rest."""

import time

import numpy as np
import pytest

from act_camera_lifecycle.driver import TimeSource, find_cameras
from act_camera_lifecycle.drivers.realsense.camera import RealSenseCamera
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal
from software_realsense import HALF_EXPOSURE_US, SoftwareBus, rs


@pytest.fixture
def bus():
    bus = SoftwareBus()
    bus.plug("Intel RealSense D455", "234222303366")
    bus.plug("Intel RealSense D405", "012622272532")
    yield bus
    bus.close()


@pytest.fixture
def make_camera(bus):
    cameras = []

    def make(serial, model, **more):
        cameras.append(RealSenseCamera(CameraSettings(serial=serial, model=model, **more), bus.context))
        return cameras[-1]

    yield make
    for camera in cameras:
        camera.stop()


def test_each_serial_gives_its_own_cameras_pixels_numbers_and_clock(bus, make_camera):
    cameras = {6: make_camera("234222303366", "D455"), 2: make_camera("012622272532", "d405")}
    assert [camera.start().model for camera in cameras.values()] == ["Intel RealSense D455", "Intel RealSense D405"]
    for device in bus.cameras:
        device.start()
    for digit, camera in cameras.items():
        frame = camera.read(5.0)
        assert (frame.image == (frame.number, digit, 0)).all()
        assert frame.hardware_ms == pytest.approx(1000 + frame.number * 1000 / 30)


def test_keeping_more_frames_than_the_sdks_pool_does_not_stop_the_stream(bus, make_camera):
    camera = make_camera("234222303366", "D455")
    camera.start()
    bus.cameras[0].sensor.set_option(rs.option.frames_queue_size, 16)
    bus.cameras[0].start()
    kept = [camera.read(5.0) for _ in range(24)]
    assert all(frame and frame.image[0, 0, 0] == frame.number for frame in kept)


def test_the_intrinsics_project_a_point_where_the_sdk_does(bus, make_camera):
    cv2 = pytest.importorskip("cv2", reason="needs OpenCV, which only calibration requires")
    lens = make_camera("234222303366", "D455").start().intrinsics
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    corner = [0.5, -0.38, 1.0]
    pixel, _ = cv2.projectPoints(np.array([corner]), np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))
    assert pixel.ravel() == pytest.approx(rs.rs2_project_point_to_pixel(bus.cameras[0].intrinsics, corner), abs=0.05)


def test_exposure_and_white_balance_are_locked_in_the_sensors_units_and_freed_again(bus, make_camera):
    sensor, option = bus.cameras[0].sensor, rs.option
    spans = {option.exposure: (1, 10_000, 1), option.white_balance: (2800, 6500, 10), option.gain: (0, 128, 1)}
    switches = (option.enable_auto_exposure, option.enable_auto_white_balance)
    for name, (low, high, step) in (spans | dict.fromkeys(switches, (0, 1, 1))).items():
        span = rs.option_range()
        span.min, span.max, span.step, span.default = low, high, step, high
        sensor.add_option(name, span, True)

    camera = make_camera("234222303366", "D455", exposure_us=8040, white_balance_k=4603)
    info = camera.start()
    assert (info.exposure_us, info.gain, info.white_balance_k) == (8000, 128, 4600)
    assert [sensor.get_option(name) for name in (*spans, *switches)] == [80, 4600, 128, 0, 0]
    bus.cameras[0].stamps_exposure = False
    bus.cameras[0].send(1, 1_000_000)
    frame = camera.read(5.0)
    assert frame.time_source == TimeSource.READOUT
    readout_ns = bus.cameras[0].exposed_ns[1] + HALF_EXPOSURE_US * 1000
    assert frame.exposed_ns == pytest.approx(readout_ns - 4_000_000, abs=1e5)
    camera.stop()
    camera = make_camera("234222303366", "D455", exposure_us=8000, gain=0)
    assert camera.start().gain == sensor.get_option(option.gain) == 0
    camera.stop()
    with pytest.raises(Refusal, match="white_balance_k is 9000; this camera takes 2800 to 6500"):
        make_camera("234222303366", "D455", white_balance_k=9000).start()

    camera = make_camera("234222303366", "D455")
    assert camera.start().exposure_us is None
    assert [sensor.get_option(name) for name in switches] == [1, 1]
    bus.cameras[0].start()
    assert camera.read(5.0).exposure_us is None  # the frame reports the manual setting


@pytest.mark.parametrize(
    ("device", "settings", "fps"),
    [
        ({"rates": (30, 60), "usb": "3.2"}, {}, 60),
        ({"rates": (30,), "usb": "3.2"}, {}, 30),
        ({"rates": (30, 60), "usb": "2.1"}, {}, 30),
        ({"rates": (30, 60), "usb": "2.1"}, {"fps": 60}, 60),
        ({"rates": (30, 60)}, {"fps": 30}, 30),
        ({"rates": (30, 60)}, {"exposure_us": 20_000}, 30),
    ],
)
def test_the_rate_is_the_best_that_camera_link_and_settings_allow(bus, make_camera, device, settings, fps):
    sensor = bus.plug("Intel RealSense D455", "1", **device).sensor
    assert make_camera("1", "D455", **settings).start().fps == sensor.get_active_streams()[0].fps() == fps


def test_a_frame_is_dated_to_the_middle_of_its_exposure_as_the_devices_clock_wraps(bus, make_camera):
    device, camera = bus.cameras[0], make_camera("234222303366", "D455")
    camera.start()
    for number, device_us in enumerate(range(2**32 - 30_000, 2**32 + 60_000, 33_000), 1):
        device.send(number, device_us)
        frame = camera.read(5.0)
        assert (frame.time_source, frame.number_shows_losses) == (TimeSource.SENSOR, True)
        assert frame.exposed_ns == pytest.approx(device.exposed_ns[number], abs=1e5)
        assert frame.hardware_ms == device_us / 1000


@pytest.mark.parametrize("step_s", [-60, 60])
def test_a_stamp_from_before_a_step_of_the_wall_clock_is_not_believed(bus, make_camera, step_s):
    camera = make_camera("234222303366", "D455")
    camera.start()
    bus.cameras[0].send(1, 1_000_000, wall_ms=(time.time() + step_s) * 1000)
    frame = camera.read(5.0)
    assert (frame.exposed_ns, frame.time_source) == (None, TimeSource.ARRIVAL)


def test_without_kernel_metadata_a_frame_says_that_its_time_and_number_are_the_hosts(bus, make_camera):
    device, camera = bus.plug("Intel RealSense D455", "1", metadata=False), make_camera("1", "D455")
    camera.start()
    device.send(7, 1_000_000)
    frame = camera.read(5.0)
    assert (frame.number, frame.number_shows_losses) == (1, False)
    assert (frame.exposed_ns, frame.time_source) == (None, TimeSource.ARRIVAL)


def test_a_frame_that_comes_twice_is_delivered_once(bus, make_camera):
    camera, wall_ms, frames = make_camera("234222303366", "D455"), time.time() * 1000, []
    camera.start()
    for number in (1, 1, 2):
        bus.cameras[0].send(number, number * 33_000, wall_ms + number)
        frames.append(camera.read(5.0))
    assert [frame and frame.number for frame in frames] == [1, None, 2]


def test_a_camera_without_udev_rules_is_listed_and_refused_with_the_remedy(bus, make_camera, monkeypatch):
    monkeypatch.setattr(rs, "context", lambda _settings: bus.context)
    bus.cameras[0].permitted = False
    closed, other = find_cameras(["realsense"])
    assert (closed.serial, other.serial, other.problem) == ("", "012622272532", "")
    assert "udev rules" in closed.problem
    with pytest.raises(Refusal, match=r"does not open \(failed to set power state\); install .* udev rules"):
        make_camera("234222303366", "D455").check()
