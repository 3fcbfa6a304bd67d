"""Which cameras are on USB, and whether the configured ones stream fast enough together."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from act_camera_lifecycle.driver import CameraDriver, make_driver
from act_camera_lifecycle.drivers.orbbec.camera import sdk_context as orbbec_context
from act_camera_lifecycle.settings import CameraSettings
from act_camera_lifecycle.stream_watch import StreamWatch
from act_lifecycle.errors import Refusal
from act_tools.doctor.line import Line

_FIRST_FRAME_S, _MEASURE_S = 3.0, 1.5


@dataclass(frozen=True)
class Found:
    model: str
    serial: str
    usb: str
    """Such as 3.2; empty if the device does not say."""

    def __str__(self) -> str:
        return f"{self.model}, serial {self.serial}, USB {self.usb or 'speed unknown'}"


def find_cameras(driver: str) -> list[Found]:
    """Only USB is searched, and no camera is started."""
    finder = {"realsense": _realsense, "orbbec": _orbbec}.get(driver)
    return sorted(finder(), key=lambda found: found.serial) if finder else []


def check_found(found: Iterable[Found]) -> Line:
    if listed := "; ".join(map(str, found)):
        return Line("ok", "cameras found", listed)
    return Line("FAIL", "cameras found", "none; plug each into a USB 3 port, and install its maker's udev rules")


def check_cameras(cameras: Mapping[str, CameraSettings]) -> list[Line]:
    """All stream at once, as in a take: they may share one port's bandwidth."""
    found = {each.serial: each for driver in {c.driver for c in cameras.values()} for each in find_cameras(driver)}
    lines, measuring = {}, {}
    with contextlib.ExitStack() as started, ThreadPoolExecutor() as pool:
        drivers = {}
        for name, settings in cameras.items():
            try:
                info = (driver := make_driver(settings)).start()
            except Refusal as refusal:
                lines[name] = Line("FAIL", name, str(refusal))
            else:
                started.callback(driver.stop)
                drivers[name] = driver, found.get(info.serial, Found(info.model, info.serial, ""))
        for name, (driver, device) in drivers.items():
            measuring[name] = pool.submit(_check_stream, name, cameras[name], driver, device)
    return [lines.get(name) or measuring[name].result() for name in cameras]


def _check_stream(name: str, settings: CameraSettings, driver: CameraDriver, device: Found) -> Line:
    watch, end_s = StreamWatch(name, settings), time.monotonic() + _FIRST_FRAME_S
    try:
        while time.monotonic() < end_s:
            if frame := driver.read(0.1):
                end_s = end_s if watch.streaming else time.monotonic() + _MEASURE_S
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


def _realsense() -> Iterator[Found]:
    import rclpy  # noqa: F401 - before pyrealsense2, or the process crashes at exit

    # isort: split
    import pyrealsense2 as rs

    listed = rs.context({"dds": {"enabled": False}}).query_devices()
    keys = (rs.camera_info.name, rs.camera_info.serial_number, rs.camera_info.usb_type_descriptor)
    for index in range(len(listed)):
        with contextlib.suppress(RuntimeError):  # one that is resetting must not hide the others
            device = listed[index]
            if (found := Found(*(device.get_info(key) if device.supports(key) else "" for key in keys))).serial:
                yield found


def _orbbec() -> Iterator[Found]:
    import pyorbbecsdk

    listed = orbbec_context(pyorbbecsdk.Context).query_devices()
    for index in range(listed.get_count()):
        if serial := listed.get_device_serial_number_by_index(index):
            usb = listed.get_device_connection_type_by_index(index).removeprefix("USB")
            yield Found(listed.get_device_name_by_index(index), serial, usb)
