"""Software devices that the real pyrealsense2 pipeline opens like cameras."""

import itertools
import threading
import time

import numpy as np
import rclpy  # noqa: F401 - must be imported before pyrealsense2, or the process crashes at exit

# isort: split
import pyrealsense2 as rs

_stream_ids = itertools.count(100)


class SoftwareBus:
    def __init__(self):
        self.context = rs.context({"dds": {"enabled": False}})
        self._plugged = []
        # Unless someone keeps the new devices, adding one has no effect.
        self.context.set_devices_changed_callback(lambda event: self._plugged.append(event.get_new_devices()))
        self.cameras = []

    def plug(self, name, serial):
        self.cameras.append(SoftwareCamera(self.context, name, serial))
        return self.cameras[-1]

    def close(self):
        for camera in self.cameras:
            camera.stop()


class SoftwareCamera:
    """Streams 640x480 at 30 fps: red is the frame's number, and green the serial's last digit."""

    def __init__(self, context, name, serial):
        self._serial = serial
        self._device = rs.software_device()
        self.sensor = self._device.add_sensor("RGB Camera")
        self._device.register_info(rs.camera_info.name, name)
        self._device.register_info(rs.camera_info.serial_number, serial)
        stream, intrinsics = rs.video_stream(), rs.intrinsics()
        intrinsics.width, intrinsics.height, intrinsics.fx, intrinsics.fy = 640, 480, 600, 600
        intrinsics.ppx, intrinsics.ppy, intrinsics.model = 322, 238, rs.distortion.inverse_brown_conrady
        intrinsics.coeffs = [-0.055, 0.065, -0.0007, 0.0005, -0.021]
        self.intrinsics = intrinsics
        stream.type, stream.fmt, stream.uid, stream.intrinsics = (
            rs.stream.color,
            rs.format.rgb8,
            next(_stream_ids),
            intrinsics,
        )
        stream.width, stream.height, stream.fps, stream.bpp = 640, 480, 30, 3
        self._profile = self.sensor.add_video_stream(stream).as_video_stream_profile()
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

    def _stream(self):
        started_s = time.monotonic()
        for number in itertools.count(1):
            if self._done.wait(started_s + number / 30 - time.monotonic()):
                return
            frame = rs.software_video_frame()
            frame.pixels = np.full((480, 640, 3), (number % 256, int(self._serial[-1]), 0), np.uint8)
            frame.stride, frame.bpp, frame.profile = 640 * 3, 3, self._profile
            frame.frame_number, frame.timestamp = number, 1000 + number * 1000 / 30
            frame.domain = rs.timestamp_domain.hardware_clock
            self.sensor.on_video_frame(frame)
