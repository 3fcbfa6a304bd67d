"""What a camera driver must do."""

import pkgutil
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal

_NAMED_DRIVERS = {
    "realsense": "act_camera_lifecycle.drivers.realsense.camera:RealSenseCamera",
    "orbbec": "act_camera_lifecycle.drivers.orbbec.camera:OrbbecCamera",
}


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
    simulated: bool = False
    intrinsics: Intrinsics | None = None
    """None if the device holds no calibration that this model can express."""
    exposure_us: float | None = None
    """As locked on the device. None while it is automatic, as is the next."""
    white_balance_k: float | None = None


@dataclass(frozen=True)
class Frame:
    image: NDArray[np.uint8]
    """RGB, (height, width, 3), C-contiguous. The driver's own copy, never written to again."""
    number: int
    """The device's frame counter."""
    hardware_ms: float
    """The device's clock. Not comparable between cameras."""
    host_ns: int
    """CLOCK_MONOTONIC, read as soon as the wait for this frame returned."""
    received_count: int = 0
    """Frames that this host has received from the camera, this one included. The buffer fills it in."""
    depth: NDArray[np.uint16] | None = None
    """Millimetres at each pixel of `image`, 0 where unknown. Only with the `depth` setting."""
    exposure_us: float | None = None
    """If the device reports it with the frame."""


class CameraDriver(Protocol):
    """Made from a CameraSettings. Every method raises Refusal when it cannot do its job."""

    def start(self) -> CameraInfo:
        """Check serial, model and mode, and start streaming. Works again after `stop` or a replug."""

    def read(self, timeout_s: float) -> Frame | None:
        """The next frame, or None if none came in time. Raises Refusal if the device is gone."""

    def stop(self) -> None:
        """Release the device, even one that is gone."""


def make_driver(settings: CameraSettings) -> CameraDriver:
    try:
        driver_class = pkgutil.resolve_name(_NAMED_DRIVERS.get(settings.driver, settings.driver))
    except (ImportError, AttributeError) as error:
        raise Refusal(f"driver {settings.driver} cannot be loaded ({error}); check `driver`") from error
    driver: CameraDriver = driver_class(settings)
    return driver
