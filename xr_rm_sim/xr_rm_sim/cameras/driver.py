"""The driver of a simulated camera. Its `address` is the simulator's socket.

It keeps the camera's timetable itself, so a frame is on time even when the simulator is not.
"""

import time
from collections.abc import Callable

import numpy as np

from act_camera_lifecycle.driver import CameraInfo, Frame, Intrinsics, TimeSource
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal
from xr_rm_sim.cameras.noise import SensorNoise
from xr_rm_sim.cameras.stream import Image, Pictures, Timetable
from xr_rm_sim.link import Link
from xr_rm_sim.realism import Realism

_USB_JITTER_NS = 1_000_000  # Even an ideal camera has this.
_MAX_JITTER_SIGMAS = 4
# A simulator that has drawn nothing for this long has hung. Its last picture must not pass for live video.
_HUNG_NS = 300_000_000


class SimCamera:
    chooses_fps = True

    _pictures: Pictures
    _realism: Realism
    _random: np.random.Generator
    _copy: Callable[[Image], Image]
    _timetable: Timetable

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._link: Link | None = None
        self._next_number = 0
        self._next_arrival_ns = 0
        self._last_due_ns = 0
        self._powered_ns = 0

    def start(self) -> CameraInfo:
        self.stop()
        wanted = self._settings
        if not wanted.address:
            raise Refusal("address is not set; give the path of the simulator's socket")
        if wanted.depth:
            raise Refusal(f"simulated camera {wanted.serial} has no depth; set depth to false")
        link = Link.to(wanted.address)
        try:
            device = wanted.model_dump(include={"serial", "model", "width", "height"})
            opened = link.call("open_camera", **device, fps_choices=wanted.fps_choices)
        except Refusal:
            link.close()
            raise
        self._link = link
        self._pictures = Pictures(link.descriptors[0], wanted.width, wanted.height)
        self._realism, self._random = Realism(**opened["realism"]), np.random.default_rng(opened["seed"])
        self._copy = np.ndarray.copy
        if levels := self._realism.sensor_noise_levels:
            self._copy = SensorNoise(levels, wanted.width * wanted.height * 3, self._random.spawn(1)[0]).added_to
        self._follow(Timetable(**opened["timetable"]))
        self._powered_ns = opened["powered_ns"]
        mode, intrinsics = (wanted.width, wanted.height, opened["fps"]), Intrinsics(*opened["pinhole"])
        return CameraInfo(wanted.serial, opened["model"], *mode, simulated=True, intrinsics=intrinsics)

    def read(self, timeout_s: float) -> Frame | None:
        deadline_ns = time.monotonic_ns() + round(timeout_s * 1e9)
        while True:
            if self._wait_until(min(self._next_arrival_ns, deadline_ns)):
                continue
            host_ns = time.monotonic_ns()
            if host_ns >= self._next_arrival_ns and (frame := self._receive(host_ns)):
                return frame
            if host_ns >= deadline_ns:
                return None

    def stop(self) -> None:
        if self._link:
            self._link.close()
            self._link = None
            del self._pictures

    def _receive(self, host_ns: int) -> Frame | None:
        """The frame that has arrived, unless it is lost."""
        timetable, realism = self._timetable, self._realism
        # As on a RealSense, a slow reader gets only the newest frame that has surely arrived.
        latest_jitter_ns = round(_MAX_JITTER_SIGMAS * realism.camera_jitter_s * 1e9)
        number = max(self._next_number, timetable.newest(host_ns - latest_jitter_ns))
        self._expect(number + 1)
        if timetable.silent or self._random.random() < realism.frame_loss_ratio:
            return None
        self._last_due_ns = due_ns = timetable.due_ns(number)
        if not (picture := self._pictures.read(due_ns, self._copy)):
            return None
        image, exposed_ns = picture
        if host_ns - exposed_ns > _HUNG_NS + realism.camera_delay_s * 1e9:
            return None
        hardware_ms = (due_ns - self._powered_ns) * timetable.clock_rate / 1e6
        return Frame(image, number, hardware_ms, host_ns, exposed_ns=exposed_ns, time_source=TimeSource.SENSOR)

    def _expect(self, number: int) -> None:
        sigmas = min(max(self._random.standard_normal(), -_MAX_JITTER_SIGMAS), _MAX_JITTER_SIGMAS)
        jitter_ns = sigmas * self._realism.camera_jitter_s * 1e9 + self._random.random() * _USB_JITTER_NS
        self._next_number, self._next_arrival_ns = number, self._timetable.due_ns(number) + round(jitter_ns)

    def _wait_until(self, time_ns: int) -> bool:
        """Returns early, and true, if the timetable changes."""
        if self._link is None:
            raise Refusal(f"simulated camera {self._settings.serial} is not streaming; start it first")
        try:
            change = self._link.receive((time_ns - time.monotonic_ns()) / 1e9)
        except OSError as error:
            serial = self._settings.serial
            raise Refusal(f"simulated camera {serial} is gone; plug it in, or start the simulator again") from error
        if change:
            self._follow(Timetable(**change))
        return bool(change)

    def _follow(self, timetable: Timetable) -> None:
        self._timetable = timetable
        # With jitter, its first frame may have arrived already.
        self._expect(max(timetable.first_number, timetable.newest(self._last_due_ns) + 1))
