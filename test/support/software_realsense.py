"""Software devices that the real pyrealsense2 pipeline opens like cameras."""

import itertools
import threading
import time

import numpy as np
import pytest
import rclpy  # noqa: F401 - must be imported before pyrealsense2, or the process crashes at exit

# isort: split
import pyrealsense2 as rs

_stream_ids = itertools.count(100)
READOUT_TO_ARRIVAL_S = 0.04
HALF_EXPOSURE_US = 6000
MANUAL_EXPOSURE = 156


class SoftwareBus:
    """The SDK's software devices can neither be reset nor refuse to open, so those two calls are imitated."""

    def __init__(self):
        self.context = rs.context({"dds": {"enabled": False}})
        self._plugged = []
        # Unless someone keeps the new devices, adding one has no effect.
        self.context.set_devices_changed_callback(lambda event: self._plugged.append(event.get_new_devices()))
        self.cameras = []
        self._patch, get_device = pytest.MonkeyPatch(), rs.device_list.__getitem__

        def open_device(listed, index):
            camera = self._camera_of(device := get_device(listed, index))
            if camera and (not camera.permitted or time.monotonic() < camera.back_at_s):
                raise RuntimeError("failed to set power state")
            return device

        self._patch.setattr(rs.device_list, "__getitem__", open_device)
        self._patch.setattr(rs.device, "hardware_reset", lambda device: self._camera_of(device).reset())

    def plug(self, name, serial, **more):
        self.cameras.append(SoftwareCamera(self.context, name, serial, **more))
        return self.cameras[-1]

    def close(self):
        for camera in self.cameras:
            camera.stop()
        self._patch.undo()

    def _camera_of(self, device):
        serial = device.get_info(rs.camera_info.serial_number)
        return next((camera for camera in self.cameras if camera.serial == serial), None)


class SoftwareCamera:
    """Streams 640x480: red is the frame's number, and green the serial's last digit.

    Without `metadata`, as on a kernel that drops it, numbers and stamps are the host's.
    """

    def __init__(self, context, name, serial, rates=(30,), usb="", metadata=True):
        self.serial, self._metadata = serial, metadata
        self.fps = None
        """Set, it delivers at this rate, whichever it was started at."""
        self.lost = set()
        """The numbers of frames that never reach the host."""
        self.hung = False
        """It opens, but sends nothing until it is reset."""
        self.permitted = True
        """False is a host without the udev rules."""
        self.stamps_exposure = True
        self.resets, self.back_at_s = 0, 0.0
        self.exposed_ns = {}
        """The true middle of the latest exposures, by the red of their frames."""
        self._delivered = 0
        self._device = rs.software_device()
        self.sensor = self._device.add_sensor("RGB Camera")
        self._device.register_info(rs.camera_info.name, name)
        self._device.register_info(rs.camera_info.serial_number, serial)
        if usb:
            self._device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.intrinsics = intrinsics = rs.intrinsics()
        intrinsics.width, intrinsics.height, intrinsics.fx, intrinsics.fy = 640, 480, 600, 600
        intrinsics.ppx, intrinsics.ppy, intrinsics.model = 322, 238, rs.distortion.inverse_brown_conrady
        intrinsics.coeffs = [-0.055, 0.065, -0.0007, 0.0005, -0.021]
        self._profiles, uid = {}, next(_stream_ids)
        for fps in rates:
            stream = rs.video_stream()
            stream.type, stream.fmt, stream.uid, stream.intrinsics = rs.stream.color, rs.format.rgb8, uid, intrinsics
            stream.width, stream.height, stream.fps, stream.bpp = 640, 480, fps, 3
            self._profiles[fps] = self.sensor.add_video_stream(stream).as_video_stream_profile()
        self._device.add_to(context)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._stream)

    def start(self):
        self._done.clear()
        self._thread = threading.Thread(target=self._stream)
        self._thread.start()

    def stop(self):
        self._done.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def reset(self):
        self.resets, self.hung, self.back_at_s = self.resets + 1, False, time.monotonic() + 0.3

    def send(self, number, device_us, wall_ms=None):
        """One frame. `wall_ms` replaces the SDK's estimate of its readout on the host's wall clock."""
        wall_ahead_ns = max(time.time_ns() - time.monotonic_ns() for _ in range(5))
        arrival_ns = time.monotonic_ns()
        readout_ns, arrival_ms = arrival_ns - round(READOUT_TO_ARRIVAL_S * 1e9), (arrival_ns + wall_ahead_ns) / 1e6
        self.exposed_ns[number % 256] = readout_ns - HALF_EXPOSURE_US * 1000
        self._delivered += 1
        frame, pixels = rs.software_video_frame(), np.zeros((480, 640, 3), np.uint8)
        pixels[0] = number % 256, int(self.serial[-1]), 0
        pixels[1:] = pixels[0]
        frame.pixels, frame.stride, frame.bpp, frame.profile = pixels, 640 * 3, 3, self._profiles[self._started_fps()]
        if self._metadata:
            keys, readout_us = rs.frame_metadata_value, device_us % 2**32
            self.sensor.set_metadata(keys.frame_counter, number)
            self.sensor.set_metadata(keys.frame_timestamp, readout_us)
            self.sensor.set_metadata(keys.actual_exposure, MANUAL_EXPOSURE)  # even while it is automatic
            if self.stamps_exposure:
                self.sensor.set_metadata(keys.sensor_timestamp, readout_us - HALF_EXPOSURE_US)
            frame.frame_number, frame.domain = number, rs.timestamp_domain.global_time
            frame.timestamp = wall_ms or arrival_ms - READOUT_TO_ARRIVAL_S * 1000
        else:
            frame.frame_number, frame.domain = self._delivered, rs.timestamp_domain.system_time
            frame.timestamp = arrival_ms
        self.sensor.on_video_frame(frame)

    def _started_fps(self):
        return next((stream.fps() for stream in self.sensor.get_active_streams()), min(self._profiles))

    def _stream(self):
        started_s, elapsed_s = time.monotonic(), 0.0
        for number in itertools.count(1):
            elapsed_s += 1 / (self.fps or self._started_fps())
            if self._done.wait(started_s + elapsed_s - time.monotonic()):
                return
            if not self.hung and number not in self.lost:
                self.send(number, 1_000_000 + round(elapsed_s * 1e6))
