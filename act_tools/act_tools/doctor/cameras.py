"""Which cameras are on USB, and whether the configured ones stream fast enough together."""

import contextlib
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from act_camera_lifecycle.driver import CameraDriver, FoundCamera, find_cameras, make_driver
from act_camera_lifecycle.drivers.table import DEFAULT_DRIVER
from act_camera_lifecycle.settings import CameraSettings
from act_camera_lifecycle.stream_watch import StreamWatch
from act_lifecycle.errors import Refusal
from act_tools.doctor.line import Line

_FIRST_FRAME_S, _MEASURE_S = 3.0, 1.5


def camera_drivers(cameras: Mapping[str, Any]) -> list[str]:
    """The drivers that a settings file's `cameras` section names."""
    return [camera.get("driver", DEFAULT_DRIVER) for camera in cameras.values()]


def check_found(found: Iterable[FoundCamera]) -> Line:
    if listed := "; ".join(map(str, found)):
        return Line("ok", "cameras found", listed)
    return Line("FAIL", "cameras found", "none; plug each into a USB 3 port, and install its maker's udev rules")


def check_cameras(cameras: Mapping[str, CameraSettings]) -> list[Line]:
    """Streams all cameras at once, as in an episode, because they may share one port's bandwidth."""
    found = {device.serial: device for device in find_cameras(camera.driver for camera in cameras.values())}
    lines, started, measuring = {}, {}, {}
    with contextlib.ExitStack() as undo, ThreadPoolExecutor() as pool:
        for name, settings in cameras.items():
            try:
                driver = make_driver(settings)
                info = driver.start()
            except Refusal as refusal:
                lines[name] = Line("FAIL", name, str(refusal))
            else:
                undo.callback(driver.stop)
                started[name] = driver, found.get(info.serial, FoundCamera(info.model, info.serial, ""))
        for name, (driver, device) in started.items():
            measuring[name] = pool.submit(_check_stream, name, cameras[name], driver, device)
    return [lines.get(name) or measuring[name].result() for name in cameras]


def _check_stream(name: str, settings: CameraSettings, driver: CameraDriver, device: FoundCamera) -> Line:
    watch, end_s = StreamWatch(name, settings), time.monotonic() + _FIRST_FRAME_S
    try:
        while time.monotonic() < end_s:
            if frame := driver.read(0.1):
                if not watch.streaming:  # the first frame starts the measurement
                    end_s = time.monotonic() + _MEASURE_S
                watch.frame(frame.number, frame.host_ns)
    except Refusal as refusal:
        return Line("FAIL", name, f"{device}: {refusal}")
    if not watch.streaming:
        return Line("FAIL", name, f"{device}: no frame in {_FIRST_FRAME_S:g} s; plug it in again, or change its cable")
    text = f"{device}, {watch.fps:.1f} fps"
    if watch.fps < settings.min_fps:
        return Line("FAIL", name, f"{text}, need {settings.min_fps:g}; add light, or use a USB 3 port of its own")
    if device.usb.startswith(("1", "2")):
        return Line("warn", name, f"{text}; USB 2 leaves little margin, so use a USB 3 port and cable")
    return Line("ok", name, text)
