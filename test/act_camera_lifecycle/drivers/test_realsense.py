"""What is particular to the RealSense driver. test_contract.py has the rest."""

import cv2
import numpy as np
import pytest

from act_camera_lifecycle.drivers.realsense.camera import RealSenseCamera
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal
from software_realsense import SoftwareBus, rs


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
    lens = make_camera("234222303366", "D455").start().intrinsics
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    corner = [0.5, -0.38, 1.0]
    pixel, _ = cv2.projectPoints(np.array([corner]), np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))
    assert pixel.ravel() == pytest.approx(rs.rs2_project_point_to_pixel(bus.cameras[0].intrinsics, corner), abs=0.05)


def test_exposure_and_white_balance_are_locked_in_the_sensors_units_and_freed_again(bus, make_camera):
    sensor, option = bus.cameras[0].sensor, rs.option
    spans = {option.exposure: (1, 10_000, 1), option.white_balance: (2800, 6500, 10)}
    switches = (option.enable_auto_exposure, option.enable_auto_white_balance)
    for name, (low, high, step) in (spans | dict.fromkeys(switches, (0, 1, 1))).items():
        span = rs.option_range()
        span.min, span.max, span.step, span.default = low, high, step, high
        sensor.add_option(name, span, True)

    camera = make_camera("234222303366", "D455", exposure_us=8040, white_balance_k=4603)
    info = camera.start()
    assert (info.exposure_us, info.white_balance_k) == (8000, 4600)
    assert [sensor.get_option(name) for name in (*spans, *switches)] == [80, 4600, 0, 0]
    camera.stop()
    with pytest.raises(Refusal, match="white_balance_k is 9000; this camera takes 2800 to 6500"):
        make_camera("234222303366", "D455", white_balance_k=9000).start()

    camera = make_camera("234222303366", "D455")
    assert camera.start().exposure_us is None
    assert [sensor.get_option(name) for name in switches] == [1, 1]
    sensor.set_metadata(rs.frame_metadata_value.actual_exposure, 156)
    bus.cameras[0].start()
    assert camera.read(5.0).exposure_us == 15_600
