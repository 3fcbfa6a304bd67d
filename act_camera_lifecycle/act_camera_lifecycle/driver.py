"""The interface of a camera driver, and how the `driver` setting selects one."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from act_camera_lifecycle.drivers.table import DRIVERS
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal


@dataclass(frozen=True)
class Intrinsics:
    """The colour camera's pinhole model at the streamed size, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """In OpenCV's order, k1 k2 p1 p2 k3 k4 k5 k6. Those left off the end are zero."""


@dataclass(frozen=True)
class CameraInfo:
    serial: str
    model: str
    width: int
    height: int
    fps: int
    """The rate that the device was started at."""
    simulated: bool = False
    intrinsics: Intrinsics | None = None
    """None if the device holds no calibration that this model can express."""
    exposure_us: float | None = None
    """As locked on the device. None while it is automatic. The same holds for the next two."""
    white_balance_k: float | None = None
    gain: float | None = None


class TimeSource(str, Enum):
    """Where a frame's `exposed_ns` came from, best first."""

    SENSOR = "sensor"
    """The device stamped the middle of the exposure."""
    READOUT = "readout"
    """The device stamped the frame as it read it out, just after the exposure."""
    ARRIVAL = "arrival"
    """Only `host_ns` is known, typically tens of milliseconds after the exposure."""


@dataclass(frozen=True)
class Frame:
    image: NDArray[np.uint8]
    """RGB, (height, width, 3), C-contiguous. The driver's own copy, never written to again."""
    number: int
    """The device's frame counter, but see `number_shows_losses`."""
    hardware_ms: float
    """The device's clock, or the host's if the device's does not reach it. Not comparable between cameras."""
    host_ns: int
    """CLOCK_MONOTONIC, read as soon as the wait for this frame returned."""
    received_count: int = 0
    """Frames that this host has received from the camera, this one included. The buffer fills it in."""
    depth: NDArray[np.uint16] | None = None
    """Millimetres at each pixel of `image`, 0 where unknown. Only with the `depth` setting."""
    exposure_us: float | None = None
    """If the device reports it with the frame."""
    exposed_ns: int | None = None
    """The middle of the exposure on CLOCK_MONOTONIC, as well as it is known. None if `time_source` is ARRIVAL."""
    time_source: TimeSource = TimeSource.ARRIVAL
    number_shows_losses: bool = True
    """False if the host counts the frames, so that one lost on the way leaves no step in `number`."""


class CameraDriver(Protocol):
    """Made from a CameraSettings. Every method raises Refusal when it cannot do its job.

    A class that sets `chooses_fps = True` streams at the first of the settings' `fps_choices` that its device offers.
    Any other is always given an `fps`. Two more methods are optional:

    - `check()` checks serial, model and mode without streaming. Without it, a trial start does so.
    - `reset()` reboots the stopped device. It need not wait for the device to come back.
    """

    def start(self) -> CameraInfo:
        """Check serial, model and mode, and start streaming. Works again after `stop` or a replug."""

    def read(self, timeout_s: float) -> Frame | None:
        """The next frame, or None if none came in time. Raises Refusal if the device is gone."""

    def stop(self) -> None:
        """Release the device, even one that is gone."""


@dataclass(frozen=True)
class FoundCamera:
    """A connected camera, as listed without starting it."""

    model: str
    serial: str
    usb: str
    """The USB version, such as 3.2. Empty if the device does not report it."""
    problem: str = ""
    """Why it cannot be opened, with the remedy. Its serial may then be empty."""

    def __str__(self) -> str:
        if self.problem:
            return f"{self.model}, {self.problem}"
        return f"{self.model}, serial {self.serial}, USB {self.usb or 'speed unknown'}"


@dataclass(frozen=True)
class DriverDescription:
    """What a driver's folder offers to the rest of the toolkit."""

    open_camera: Callable[[CameraSettings], CameraDriver]
    find_cameras: Callable[[], list[FoundCamera]] = list
    """Lists the cameras on USB. It starts none, and never searches the network."""
    sdk_module: str | None = None
    """The import name of the vendor's SDK, for `act doctor` to test."""


def find_driver(name: str) -> DriverDescription:
    """The driver that a `driver` setting names. The vendor's SDK is not imported yet."""
    try:
        found: Any = pkgutil.resolve_name(DRIVERS.get(name, name))
    except (ImportError, AttributeError) as error:
        raise Refusal(f"driver {name} cannot be loaded ({error}); check `driver`") from error
    return found if isinstance(found, DriverDescription) else DriverDescription(open_camera=found)


def make_driver(settings: CameraSettings) -> CameraDriver:
    open_camera = find_driver(settings.driver).open_camera
    if not getattr(open_camera, "chooses_fps", False):
        settings = settings.model_copy(update={"fps": settings.fps_choices[-1]})
    return open_camera(settings)


def find_cameras(drivers: Iterable[str]) -> list[FoundCamera]:
    """The connected cameras of these drivers, sorted by serial."""
    found = [camera for name in set(drivers) & DRIVERS.keys() for camera in find_driver(name).find_cameras()]
    return sorted(found, key=lambda camera: camera.serial)
