"""A simulated camera as the simulator holds it: who has it open, its timetable and its faults."""

import contextlib
import math
import os
import random
import socket
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import validate
from xr_rm_sim.cameras.catalog import offered_fps
from xr_rm_sim.cameras.stream import Pictures, Timetable
from xr_rm_sim.faults import CameraFaults
from xr_rm_sim.link import Link
from xr_rm_sim.realism import IDEAL, Realism
from xr_rm_sim.settings import SimCameraSettings

_BASE_FPS = 30
_MAX_DRIFT = 0.002
_START_UP_NS = 50_000_000
_RELEASE_WAIT_S = 0.5


class CameraDevice:
    def __init__(
        self, name: str, settings: SimCameraSettings, seed: int, fovy_deg: float, realism: Realism = IDEAL
    ) -> None:
        self.name, self.settings, self.realism = name, settings, realism
        rates = {settings.fps} if settings.fps else {_BASE_FPS, realism.camera_fps}
        self._rates = {offered_fps(settings.model, fps) for fps in rates}
        self._fps = max(self._rates)
        focal_px = settings.height / 2 / math.tan(math.radians(fovy_deg) / 2)
        # As in OpenCV, whole coordinates are the middles of pixels.
        self._pinhole = (focal_px, focal_px, (settings.width - 1) / 2, (settings.height - 1) / 2)
        self.faults = CameraFaults()
        self.timetable: Timetable | None = None
        """None while nobody has it open."""
        with tempfile.TemporaryFile(dir="/dev/shm") as memory:  # conda's Python has no os.memfd_create
            self._descriptor = os.dup(memory.fileno())
        self.pictures = Pictures(self._descriptor, settings.width, settings.height)
        self._random = random.Random(f"{seed} {name}")
        self._clock_rate = 1 + self._random.uniform(-_MAX_DRIFT, _MAX_DRIFT)
        self._powered_ns = time.monotonic_ns() - self._random.randrange(10**11)
        self._reader: Link | None = None
        self._changed = threading.Condition()

    @property
    def delay_ns(self) -> int:
        return round(self.realism.camera_delay_s * 1e9)

    def open(self, reader: Link, model: str, width: int, height: int, fps_choices: Sequence[int]) -> None:
        """Answer the reader and stream to it at the first of its rates that is offered, until it is released."""
        own = self.settings
        if model.casefold() not in own.model.casefold():
            raise Refusal(f"camera {own.serial} is a {own.model}, not a {model}; check `serial` and `model`")
        fps = next((fps for fps in fps_choices if fps in self._rates), None)
        if fps is None or (width, height) != (own.width, own.height):
            asked, offered = (" or ".join(map(str, sorted(rates))) for rates in (fps_choices, self._rates))
            mode = f"{own.width}x{own.height} at {offered} fps"
            raise Refusal(f"camera {own.serial} cannot do {width}x{height} at {asked} fps; use {mode}")
        with self._changed:
            # A reader that has just closed may not have been noticed yet.
            if not self._changed.wait_for(lambda: self._reader is None, _RELEASE_WAIT_S):
                raise Refusal(f"camera {own.serial} is in use; close the program that has it open")
            phase_ns = self._random.randrange(10**9 // fps)
            self._reader, self._fps = reader, fps
            exposed_ns = time.monotonic_ns() + _START_UP_NS + phase_ns
            self.timetable = self._plan(exposed_ns + self.delay_ns, first_number=1)
            opened = {"model": own.model, "timetable": asdict(self.timetable), "powered_ns": self._powered_ns}
            opened |= {"fps": fps, "pinhole": self._pinhole}
            opened |= {"realism": asdict(self.realism), "seed": self._random.getrandbits(32)}
            reader.send({"result": opened}, [self._descriptor])

    def release(self, reader: Link) -> None:
        with self._changed:
            if self._reader is reader:
                self._reader = self.timetable = None
                self._changed.notify_all()

    def inject(self, **faults: Any) -> None:
        with self._changed:
            before, self.faults = self.faults, validate(CameraFaults, self.faults.model_dump() | faults)
            if self.faults.unplugged and self._reader:
                with contextlib.suppress(OSError):
                    self._reader.connection.shutdown(socket.SHUT_RDWR)
            elif self.faults != before:
                self.replan()

    def replan(self, *, restart_counter: bool = False) -> None:
        """Tell the reader what holds from the next frame on."""
        with self._changed, contextlib.suppress(OSError):
            if self._reader and self.timetable:
                number = max(self.timetable.newest(time.monotonic_ns()) + 1, self.timetable.first_number)
                self.timetable = self._plan(self.timetable.due_ns(number), 1 if restart_counter else number)
                self._reader.send(asdict(self.timetable))

    def _plan(self, start_ns: int, first_number: int) -> Timetable:
        period_ns = round(1e9 / ((self.faults.fps or self._fps) * self._clock_rate))
        return Timetable(start_ns, period_ns, first_number, self._clock_rate, self.faults.silent)
