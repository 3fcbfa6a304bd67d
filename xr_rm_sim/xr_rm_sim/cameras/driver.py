"""The driver of a simulated camera. Its `address` is the simulator's socket.

It keeps the camera's timetable itself, so a frame is on time even when the simulator is not.
"""

import random
import time

from act_camera_lifecycle.driver import CameraInfo, Frame, Intrinsics
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal
from xr_rm_sim.cameras.stream import Pictures, Timetable
from xr_rm_sim.link import Link

_JITTER_NS = 1_000_000
# A simulator that has drawn nothing for this long has hung. Its last picture must not pass for live video.
_HUNG_NS = 300_000_000


class SimCamera:
    _pictures: Pictures
    _timetable: Timetable

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._link: Link | None = None
        self._next_number = 0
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
            opened = link.call(
                "open_camera", **wanted.model_dump(include={"serial", "model", "width", "height", "fps"})
            )
        except Refusal:
            link.close()
            raise
        self._link = link
        self._pictures = Pictures(link.descriptors[0], wanted.width, wanted.height)
        self._follow(Timetable(**opened["timetable"]))
        self._powered_ns = opened["powered_ns"]
        mode, intrinsics = (wanted.width, wanted.height, wanted.fps), Intrinsics(*opened["pinhole"])
        return CameraInfo(wanted.serial, opened["model"], *mode, simulated=True, intrinsics=intrinsics)

    def read(self, timeout_s: float) -> Frame | None:
        deadline_ns = time.monotonic_ns() + round(timeout_s * 1e9)
        while True:
            due_ns = self._timetable.due_ns(self._next_number) + random.randrange(_JITTER_NS)
            if self._wait_until(min(due_ns, deadline_ns)):
                continue
            host_ns, timetable = time.monotonic_ns(), self._timetable
            if host_ns >= due_ns:
                number = timetable.newest(host_ns)  # As on a RealSense, a slow reader gets only the newest.
                self._next_number = number + 1
                if not timetable.silent and host_ns - self._pictures.alive_ns < _HUNG_NS:
                    hardware_ms = (timetable.due_ns(number) - self._powered_ns) * timetable.clock_rate / 1e6
                    return Frame(self._pictures.copy_newest(), number, hardware_ms, host_ns)
            if host_ns >= deadline_ns:
                return None

    def stop(self) -> None:
        if self._link:
            self._link.close()
            self._link = None
            del self._pictures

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
        self._timetable, self._next_number = timetable, timetable.first_number
