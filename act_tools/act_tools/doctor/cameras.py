"""Which cameras are on USB, and whether the configured ones stream fast enough together."""

import contextlib
import time
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any

import numpy as np

from act_camera_lifecycle.driver import CameraDriver, CameraInfo, FoundCamera, TimeSource, find_cameras, make_driver
from act_camera_lifecycle.drivers.table import DEFAULT_DRIVER
from act_camera_lifecycle.settings import CameraSettings
from act_camera_lifecycle.startup import FIRST_FRAME_S, require_locks, start_streaming
from act_camera_lifecycle.stream_watch import TICK_S, StreamWatch
from act_lifecycle.errors import Refusal
from act_lifecycle.priority import Priority, prioritise_thread
from act_tools.doctor.line import Line
from act_tools.doctor.stream import Stream

UNSET_SERIAL = "not-set-yet"
"""How --init begins the serial of a camera that is not plugged in."""
_SETTLING_SHARE = 0.25  # of the measurement's length, as a short warm-up


def camera_drivers(cameras: Mapping[str, Any]) -> list[str]:
    """The drivers that a settings file's `cameras` section names."""
    return [camera.get("driver", DEFAULT_DRIVER) for camera in cameras.values()]


def check_found(found: Sequence[FoundCamera]) -> Line:
    if not found:
        return Line("FAIL", "cameras found", "none; plug each into a USB 3 port, and install its maker's udev rules")
    return Line("FAIL" if any(camera.problem for camera in found) else "ok", "cameras found", _listed(found))


def check_cameras(cameras: Mapping[str, CameraSettings], measure_s: float) -> Generator[Line, None, dict[str, Stream]]:
    """Streams all cameras at once, as in an episode, because they may share one port's bandwidth.

    Returns the streams of those that pass.
    """
    found = find_cameras(camera.driver for camera in cameras.values())
    results: dict[str, tuple[Line, Stream | None]] = {}
    started, measuring, cancelled = {}, {}, Event()
    with contextlib.ExitStack() as undo:
        for name, settings in cameras.items():
            try:
                started[name] = _start(name, settings, found, undo)
            except Refusal as refusal:
                results[name] = Line("FAIL", name, str(refusal)), None
        pool = undo.enter_context(ThreadPoolExecutor())
        undo.callback(cancelled.set)  # so that Ctrl+C does not wait for the measurement
        for name, (driver, info) in started.items():
            device = next((each for each in found if each.serial == info.serial), None)
            check = _StreamCheck(name, cameras[name], info, device or FoundCamera(info.model, info.serial, ""))
            measuring[name] = pool.submit(check.run, driver, measure_s, cancelled)
        results |= {name: future.result() for name, future in measuring.items()}
    yield from (results[name][0] for name in cameras)
    return {name: stream for name, (_, stream) in results.items() if stream}


def _listed(found: Iterable[FoundCamera]) -> str:
    return "; ".join(map(str, found)) or "none"


def _start(
    name: str, settings: CameraSettings, found: Sequence[FoundCamera], undo: contextlib.ExitStack
) -> tuple[CameraDriver, CameraInfo]:
    if settings.serial.startswith(UNSET_SERIAL):
        remedy = f"plug it in, and write its serial and model under cameras.{name}"
        raise Refusal(f"its serial is not set; {remedy}. Connected: {_listed(found)}")
    driver = make_driver(settings)
    info = start_streaming(driver, FIRST_FRAME_S)
    undo.callback(driver.stop)
    require_locks(settings, info)
    return driver, info


class _StreamCheck:
    def __init__(self, name: str, settings: CameraSettings, info: CameraInfo, device: FoundCamera) -> None:
        self._name, self._settings, self._info, self._device = name, settings, info, device
        self._watch = StreamWatch(name, settings)
        self._time_sources = Counter[TimeSource]()

    def run(self, driver: CameraDriver, measure_s: float, cancelled: Event) -> tuple[Line, Stream | None]:
        prioritise_thread(Priority.CAPTURE)
        try:
            stream = self._measure(driver, measure_s, cancelled)
        except Refusal as refusal:
            return Line("FAIL", self._name, f"{self._device}: {refusal}"), None
        line = self._judge(stream)
        return line, None if line.verdict == "FAIL" else stream

    def _measure(self, driver: CameraDriver, measure_s: float, cancelled: Event) -> Stream:
        watch, arrivals, last = self._watch, [], None
        begin_s = end_s = time.monotonic() + FIRST_FRAME_S
        while time.monotonic() < end_s and not cancelled.is_set():
            if (frame := driver.read(TICK_S)) is None:
                if problem := watch.tick():
                    raise Refusal(problem.detail.removeprefix(f"{self._name}: "))
                continue
            if last is None:
                begin_s = time.monotonic() + min(_SETTLING_SHARE * measure_s, self._settings.warm_up_s)
                end_s = begin_s + measure_s
            last = frame
            watch.frame(frame.number, frame.host_ns)
            if time.monotonic() >= begin_s:
                arrivals.append((frame.number, frame.host_ns))
                self._time_sources[frame.time_source] += 1
        if last is None or len(arrivals) < 2:
            raise Refusal("it stopped after its first frames; plug it in again, or change its cable")
        if self._settings.depth and last.depth is None:
            raise Refusal("it gives no depth; turn `depth` off")
        number_steps, gaps_ns = np.diff(np.array(arrivals, np.int64), axis=0).T
        if number_steps.min() < 0:
            raise Refusal("its frame counter went back; check its cable and power")
        return Stream(self._info, last, number_steps, gaps_ns)

    def _judge(self, stream: Stream) -> Line:
        fps, least_fps = self._watch.fps, self._settings.min_fps
        text = f"{self._device}, {fps:.1f} fps"
        if fps < least_fps:
            return Line("FAIL", self._name, f"{text}, need {least_fps:g}; add light, or use a USB 3 port of its own")
        text += f", longest gap {stream.gaps_ns.max() / 1e6:.0f} ms"
        if stream.frame.number_shows_losses:
            text += f", lost {np.maximum(stream.number_steps - 1, 0).sum()} of {stream.number_steps.sum()}"
        [(time_source, _)] = self._time_sources.most_common(1)
        text += f", image time from {time_source.value}"
        warnings = []
        if self._device.usb.startswith(("1", "2")):
            warnings.append("USB 2 leaves little margin, so use a USB 3 port and cable")
        if not stream.frame.number_shows_losses:
            warnings.append("its frames have no metadata, so lost ones cannot be counted: see docs/cameras.md")
        return Line("warn" if warnings else "ok", self._name, "; ".join([text, *warnings]))
