"""Orbbec devices for the real pyorbbecsdk, which has no software device.

Only the context, the devices and the pipeline are imitated. Profiles, frames and filters are the SDK's own.
"""

import queue
import sys
import time

import numpy as np
import pytest

if sys.version_info >= (3, 14):
    pytest.skip("Orbbec's SDK has no build for this Python; CI runs this test on 3.10", allow_module_level=True)

ob = pytest.importorskip("pyorbbecsdk", reason="needs Orbbec's SDK, which only that camera requires")

LENS = {"k1": 0.125, "k2": -0.25, "p1": 2**-9, "p2": -(2**-10), "k3": 0.5, "k4": 0.0625, "k5": -0.125, "k6": 0.375}
STAMP_TO_ARRIVAL_S = 0.04


def profile(stream, colour_format, width, height, fps=30, lens=None, model="BROWN_CONRADY_K6", calibrated=True):
    config = ob.Config()
    config.enable_video_stream(stream, width, height, fps, getattr(ob.OBFormat, colour_format))
    made = config.get_enabled_stream_profile_list().get_stream_profile_by_index(0).as_video_stream_profile()
    if calibrated:
        pinhole, distortion = ob.OBCameraIntrinsic(), ob.OBCameraDistortion()
        pinhole.width, pinhole.height, pinhole.cx, pinhole.cy = width, height, width / 2, height / 2
        pinhole.fx, pinhole.fy = width, width + 1
        distortion.model = getattr(ob.OBCameraDistortionModel, model)
        for term, value in (lens or {}).items():
            setattr(distortion, term, value)
        made.set_intrinsic(pinhole)
        made.set_distortion(distortion)
    return made


def colour_profile(colour_format="RGB", width=640, height=480, **more):
    return profile(ob.OBStreamType.COLOR_STREAM, colour_format, width, height, **more)


class Device:
    """Its depth camera is 800x600, and 50 mm to the left of its colour camera."""

    def __init__(self, serial, colour_profiles, name="Orbbec Astra 2"):
        self.serial, self.name = serial, name
        depth = profile(ob.OBStreamType.DEPTH_STREAM, "Y16", 800, 600)
        beside = ob.OBExtrinsic()
        beside.rot, beside.transform = np.eye(3, dtype=np.float32), np.float32([-50, 0, 0])
        for colour in colour_profiles:
            depth.bind_extrinsic_to(colour, beside)
        self.profiles = {ob.OBSensorType.COLOR_SENSOR: colour_profiles, ob.OBSensorType.DEPTH_SENSOR: [depth]}
        self.properties, self.streams, self.frames = {}, {}, queue.Queue(8)
        self.plugged = True
        self.usb = "USB3.0"
        self.permitted = True
        """False is a host without the udev rules."""
        self.hung = False
        """It opens, but sends nothing until it is rebooted."""
        self._global_time = False

    def get_device_info(self):
        return DeviceInfo(self.name)

    def is_property_supported(self, property_id, permission):
        return "Astra" not in self.name or "PRIORITY" not in property_id.name

    def is_global_timestamp_supported(self):
        return True

    def enable_global_timestamp(self, enable):
        self._global_time = enable

    def reboot(self):
        self.hung = False

    def get_int_property_range(self, property_id):
        span = ob.OBIntPropertyRange()
        span.min, span.max, span.default_value = 1, 255, 16
        return span

    def set_int_property(self, property_id, value):
        self.properties[property_id.name] = value

    def set_bool_property(self, property_id, value):
        self.properties[property_id.name] = value

    def get_int_property(self, property_id):
        return self.properties[property_id.name]

    def send(self, data, device_us=0, depth_counts=None, mm_per_count=1.0):
        """As on USB, the frame's index does not tell how many frames came before it."""
        if self.hung:
            return
        stream, frames = self.streams["COLOR_STREAM"], ob.Frame.create_frame_set()
        colour = ob.Frame.create_frame(ob.OBFrameType.COLOR_FRAME, stream.get_format(), len(data))
        colour.set_stream_profile(stream)
        colour.update_data(data)
        ob.Frame.set_frame_device_timestamp_us(colour, device_us)
        mapped = self._global_time and device_us
        colour.set_system_timestamp_us(round((time.time() - STAMP_TO_ARRIVAL_S) * 1e6) if mapped else 0)
        frames.push_frame(colour)
        if depth_counts is not None:
            depth = ob.Frame.create_frame_from_stream_profile(self.streams["DEPTH_STREAM"])
            depth.update_data(depth_counts.tobytes())
            depth.as_depth_frame().set_value_scale(mm_per_count)
            frames.push_frame(depth)
        self.frames.put_nowait(frames)


class DeviceInfo:
    def __init__(self, name):
        self._name = name

    def get_name(self):
        return self._name


class Context:
    """The real one binds a socket on each network interface, even with discovery off."""

    def __init__(self, config_path):
        pass

    def query_devices(self):
        return DeviceList([device for device in self.devices if device.plugged])


class DeviceList:
    def __init__(self, devices):
        self._devices = devices

    def get_count(self):
        return len(self._devices)

    def get_device_serial_number_by_index(self, index):
        return self._devices[index].serial if self._devices[index].permitted else ""

    def get_device_name_by_index(self, index):
        return self._devices[index].name

    def get_device_connection_type_by_index(self, index):
        return self._devices[index].usb

    def get_device_by_serial_number(self, serial):
        return next(device for device in self._devices if device.serial == serial)


class StreamProfileList:
    def __init__(self, profiles):
        self._profiles = profiles

    def get_count(self):
        return len(self._profiles)

    def get_stream_profile_by_index(self, index):
        return self._profiles[index]


class Pipeline:
    def __init__(self, device):
        self._device = device

    def get_stream_profile_list(self, sensor):
        return StreamProfileList(self._device.profiles[sensor])

    def enable_frame_sync(self):
        pass

    def start(self, config):
        if self._device.streams:
            raise ob.OBError("uvc_open failed:\nbusy")
        enabled = config.get_enabled_stream_profile_list()
        streams = [enabled.get_stream_profile_by_index(index) for index in range(enabled.get_count())]
        self._device.streams = {stream.get_type().name: stream for stream in streams}

    def wait_for_frames(self, timeout_ms):
        self._need_device()
        try:
            return self._device.frames.get(timeout=timeout_ms / 1000)
        except queue.Empty:
            return None

    def stop(self):
        self._device.streams = {}
        self._need_device()

    def _need_device(self):
        if not self._device.plugged:
            raise ob.OBError("device disconnected")


def install(monkeypatch):
    """Returns the list of plugged devices."""
    devices = []
    monkeypatch.setattr(Context, "devices", devices, raising=False)
    monkeypatch.setattr(ob, "Context", Context)
    monkeypatch.setattr(ob, "Pipeline", Pipeline)
    # A frame's global timestamp has no setter, so it travels in the system timestamp.
    monkeypatch.setattr(ob.Frame, "get_global_timestamp_us", lambda frame: frame.get_system_timestamp_us())
    return devices
