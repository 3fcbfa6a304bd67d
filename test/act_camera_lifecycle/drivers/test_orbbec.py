"""The Orbbec driver on the real SDK, with no device and with an imitated one."""

import inspect
import io
import re
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import fake_orbbec
from act_camera_lifecycle.driver import Intrinsics, TimeSource, find_cameras, make_driver
from act_camera_lifecycle.drivers.pixels import to_millimetres
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal
from fake_orbbec import LENS, Device, colour_profile, ob

RED_THEN_BLUE = np.tile(np.uint8([[255, 0, 0], [0, 0, 255]]).repeat(320, axis=0), (480, 1, 1))


def camera(**more):
    return make_driver(CameraSettings(**{"driver": "orbbec", "serial": "AY01", "model": "astra", **more}))


def encoded(colour_format):
    if colour_format == "YUYV":  # red and blue in BT.601
        return (bytes([81, 90, 81, 240]) * 160 + bytes([41, 240, 41, 110]) * 160) * 480
    if colour_format == "MJPG":
        Image.fromarray(RED_THEN_BLUE).save(file := io.BytesIO(), "JPEG", quality=95, subsampling="4:2:2")
        return file.getvalue()
    return RED_THEN_BLUE.tobytes()


@pytest.fixture
def plug(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # without a real context, the SDK logs to ./Log
    devices = fake_orbbec.install(monkeypatch)

    def plug(*profiles, serial="AY01", **more):
        devices.append(Device(serial, profiles or [colour_profile()], **more))
        return devices[-1]

    return plug


def test_the_real_sdk_starts_with_discovery_off_and_refuses_an_absent_serial(tmp_path):
    offline = ["unshare", "--map-root-user", "--net"]  # were discovery on, it could reach nothing
    if subprocess.run([*offline, "true"], timeout=60).returncode:
        pytest.skip("this system allows no private network namespace")
    script = """
import rclpy, pyorbbecsdk as ob
from act_camera_lifecycle.driver import make_driver, CameraSettings, Refusal
camera = make_driver(CameraSettings(driver="orbbec", serial="AY01", model="Astra", depth=True))
ob.Context.set_logger_to_console(ob.OBLogLevel.INFO)
try:
    camera.start()
except Refusal as refusal:
    print(refusal)
"""
    command = [*offline, sys.executable, "-c", script]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stderr
    assert "no Orbbec has serial AY01; found" in run.stdout
    assert re.findall(r"Enable net device enumeration: (\w+)", run.stdout) == ["false"]
    assert list(tmp_path.iterdir()) == []


def test_without_the_sdk_the_refusal_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyorbbecsdk", None)
    with pytest.raises(Refusal, match=r"pip install --no-deps -r packaging/requirements-orbbec\.txt"):
        camera()


@pytest.mark.parametrize(
    ("owner", "method", "types"),
    [
        ("Context", "__init__", ["str"]),
        ("Context", "query_devices", []),
        ("DeviceList", "get_count", []),
        ("DeviceList", "get_device_serial_number_by_index", ["int"]),
        ("DeviceList", "get_device_name_by_index", ["int"]),
        ("DeviceList", "get_device_connection_type_by_index", ["int"]),
        ("DeviceList", "get_device_by_serial_number", ["str"]),
        ("Device", "get_device_info", []),
        ("Device", "is_property_supported", ["OBPropertyID", "OBPermissionType"]),
        ("Device", "set_int_property", ["OBPropertyID", "int"]),
        ("Device", "get_int_property_range", ["OBPropertyID"]),
        ("Device", "is_global_timestamp_supported", []),
        ("Device", "enable_global_timestamp", ["bool"]),
        ("Device", "reboot", []),
        ("DeviceInfo", "get_name", []),
        ("StreamProfileList", "get_count", []),
        ("StreamProfileList", "get_stream_profile_by_index", ["int"]),
        ("Pipeline", "__init__", ["Device"]),
        ("Pipeline", "get_stream_profile_list", ["OBSensorType"]),
        ("Pipeline", "enable_frame_sync", []),
        ("Pipeline", "start", ["Config"]),
        ("Pipeline", "wait_for_frames", ["int"]),
        ("Pipeline", "stop", []),
    ],
)
def test_each_imitated_call_has_the_real_sdks_signature(owner, method, types):
    overloads = re.findall(rf"{method}\((self.*)\) ->", getattr(getattr(ob, owner), method).__doc__)
    required = [[part for part in overload.split(", ")[1:] if " = " not in part] for overload in overloads]
    assert types in [[re.split(r"[ .]", part)[-1] for part in parts] for parts in required]
    assert len(inspect.signature(getattr(getattr(fake_orbbec, owner), method)).parameters) == len(types) + 1


@pytest.mark.parametrize("colour_format", ["RGB", "YUYV", "MJPG"])
def test_each_format_gives_rgb_and_a_damaged_frame_is_dropped(plug, colour_format):
    plug(serial="AY00")
    device, driver = plug(colour_profile(colour_format)), camera()
    driver.start()
    assert device.properties == {
        "OB_PROP_COLOR_AUTO_EXPOSURE_BOOL": True,
        "OB_PROP_COLOR_AUTO_WHITE_BALANCE_BOOL": True,
    }
    data = encoded(colour_format)
    device.send(data[: len(data) // 2])
    assert driver.read(1.0) is None
    device.send(data, device_us=1_234_500)
    frame = driver.read(1.0)
    assert (frame.hardware_ms, frame.depth, frame.image.dtype) == (1234.5, None, np.uint8)
    assert frame.image.flags.c_contiguous
    away_from_the_edge = np.r_[:316, 324:640]
    assert np.abs(frame.image - RED_THEN_BLUE.astype(int))[:, away_from_the_edge].max() <= 3


def test_the_best_format_of_the_wanted_mode_is_chosen(plug):
    others = colour_profile("RGB", fps=15), colour_profile("RGB", 1280, 720), colour_profile("H264")
    device = plug(colour_profile("MJPG"), colour_profile("YUYV"), colour_profile("RGB"), *others)
    camera().start()
    assert {name: stream.get_format().name for name, stream in device.streams.items()} == {"COLOR_STREAM": "YUYV"}


@pytest.mark.parametrize("colour_format", ["RGB", "MJPG"])
def test_depth_is_in_millimetres_at_the_colour_images_pixels(plug, colour_format):
    device, driver = plug(colour_profile(colour_format)), camera(depth=True)
    driver.start()
    counts = np.zeros((600, 800), np.uint16)
    counts[280:320, 380:420] = 4000
    device.send(encoded(colour_format))
    assert driver.read(1.0) is None
    device.send(encoded(colour_format), depth_counts=counts, mm_per_count=0.25)
    depth = driver.read(1.0).depth
    assert (depth.shape, depth.dtype, np.unique(depth).tolist()) == ((480, 640), np.uint16, [0, 1000])
    # 50 mm at 1 m is 32 pixels.
    assert np.argwhere(depth).mean(axis=0) == pytest.approx([240, 320 - 32], abs=1.5)


def test_a_distance_beyond_16_bits_is_unknown():
    assert to_millimetres(np.uint16([0, 3, 32767, 32768]), 2.0).tolist() == [0, 6, 65534, 0]


@pytest.mark.parametrize(
    ("more", "intrinsics"),
    [
        ({"lens": LENS}, Intrinsics(640, 641, 320, 240, tuple(LENS.values()))),
        ({"lens": LENS, "model": "KANNALA_BRANDT4"}, None),
        ({"calibrated": False}, None),
    ],
)
def test_intrinsics_are_in_opencvs_order_or_absent(plug, more, intrinsics):
    plug(colour_profile(**more))
    assert camera().start().intrinsics == intrinsics


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"fps": 90}, "offers no 640x480 colour at 90 fps, only 640x480@30, 640x480@60;"),
        ({"fps": 60, "depth": True}, "offers no depth at 60 fps"),
    ],
)
def test_a_missing_mode_is_refused_with_those_on_offer(plug, more, message):
    plug(colour_profile(), colour_profile(fps=60))
    with pytest.raises(Refusal, match=message):
        camera(**more).start()


def test_exposure_and_white_balance_can_be_locked(plug):
    device, driver = plug(), camera(exposure_us=8040, white_balance_k=4600)
    info = driver.start()
    driver.stop()
    assert (info.exposure_us, info.gain, info.white_balance_k) == (8000, 16, 4600)
    assert device.properties["OB_PROP_COLOR_EXPOSURE_INT"] == 80
    assert not device.properties["OB_PROP_COLOR_AUTO_EXPOSURE_BOOL"]
    assert not device.properties["OB_PROP_COLOR_AUTO_WHITE_BALANCE_BOOL"]
    assert camera(exposure_us=8000, gain=40).start().gain == device.properties["OB_PROP_COLOR_GAIN_INT"] == 40
    with pytest.raises(Refusal, match="gain is 300; this camera takes 1 to 255"):
        camera(exposure_us=8000, gain=300).start()


def test_auto_exposure_priority_is_turned_off_on_a_model_that_has_it(plug):
    device = plug(name="Orbbec Gemini 2")
    camera(model="Gemini").start()
    assert device.properties["OB_PROP_COLOR_AUTO_EXPOSURE_PRIORITY_INT"] == 0


@pytest.mark.parametrize(
    ("usb", "more", "fps"), [("USB3.0", {}, 60), ("USB2.1", {}, 30), ("USB3.0", {"depth": True}, 30)]
)
def test_an_unset_rate_is_the_best_that_colour_depth_and_the_link_offer(plug, usb, more, fps):
    device = plug(colour_profile(), colour_profile(fps=60))
    device.usb = usb
    assert camera(**more).start().fps == device.streams["COLOR_STREAM"].get_fps() == fps


def test_the_devices_clock_shows_a_frame_lost_on_usb_and_dates_the_others(plug):
    device, driver = plug(), camera()
    driver.start()
    frames = []
    for number in (1, 2, 4, 5):
        before_ns = time.monotonic_ns()
        device.send(encoded("RGB"), device_us=number * 33_333)
        frames.append(frame := driver.read(1.0))
        sent_ns = frame.exposed_ns + fake_orbbec.STAMP_TO_ARRIVAL_S * 1e9
        assert before_ns - 1e6 <= sent_ns <= frame.host_ns + 1e6
    assert [frame.number for frame in frames] == [1, 2, 4, 5]
    assert {(frame.time_source, frame.number_shows_losses) for frame in frames} == {(TimeSource.READOUT, True)}

    device.send(encoded("RGB"), device_us=0)
    frame = driver.read(1.0)
    assert (frame.exposed_ns, frame.time_source, frame.number_shows_losses) == (None, TimeSource.ARRIVAL, False)


def test_a_hung_camera_streams_after_a_reset(plug):
    device, driver = plug(), camera()
    device.hung = True
    driver.reset()
    driver.start()
    device.send(encoded("RGB"))
    assert driver.read(1.0)


def test_a_camera_without_udev_rules_is_listed_with_the_remedy(plug):
    plug().permitted = False
    (found,) = find_cameras(["orbbec"])
    assert "Orbbec Astra 2, which does not open; install Orbbec's udev rules" in str(found)
