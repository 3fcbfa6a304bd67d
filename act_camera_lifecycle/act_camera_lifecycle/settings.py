"""One camera's settings."""

from pydantic import Field, model_validator

from act_camera_lifecycle.drivers.table import DEFAULT_DRIVER, DRIVERS
from act_lifecycle.interfaces.names import relative
from act_lifecycle.settings import Settings

# At 60 fps a lost or late frame leaves a 30 Hz sample with an image that is still fresh.
_DEFAULT_RATES = (60, 30)


def colour_prefix(camera: str, topic_prefix: str) -> str:
    """The relative name under which a camera publishes its colour topics."""
    return relative(topic_prefix) or f"{camera}/color"


class CameraSettings(Settings):
    driver: str = Field(DEFAULT_DRIVER, pattern=rf"^({'|'.join(DRIVERS)}|[\w.]+:\w+)$")
    """A name in the driver table, such as `realsense` or `orbbec`, or `module:Class` for another CameraDriver."""
    serial: str = Field(min_length=1)
    """The device to open. No other is ever opened in its place."""
    model: str = Field(min_length=1)
    """Text that the device's name must contain, such as D455."""
    address: str = ""
    """Where a driver that is not on USB finds its device."""
    width: int = Field(640, ge=16, le=4096)
    height: int = Field(480, ge=16, le=4096)
    fps: int | None = Field(None, ge=1, le=120)
    """Unset: 60 if the camera, its link and `exposure_us` allow it, otherwise 30."""
    depth: bool = False
    """Also stream depth, aligned to the colour image."""
    exposure_us: float | None = Field(None, ge=10, le=1e6)
    """Locks the exposure. Unset, it is automatic."""
    gain: int | None = Field(None, ge=0, le=65_535)
    """The sensor's gain while the exposure is locked, in the device's own steps. Unset, it is the device's default."""
    white_balance_k: int | None = Field(None, ge=2000, le=10_000)
    """Locks the white balance. Unset, it is automatic."""
    topic_prefix: str = Field("", pattern=r"^(/[A-Za-z][A-Za-z0-9_]*)*$")
    """Where image_raw and camera_info are published. Empty means /<node name>/color."""
    min_fps: float = Field(27.0, gt=0)
    """A slower stream fails the warm-up, and afterwards is a fault."""
    warm_up_s: float = Field(5.0, ge=0.5, le=30)
    """How long the camera must stream before it counts as active."""
    silence_s: float = Field(0.5, ge=0.1, le=5)
    """No frame for this long is a fault."""

    @property
    def fps_choices(self) -> tuple[int, ...]:
        """The rates that these settings allow, best first. There is at least one."""
        return tuple(fps for fps in self._rates_fast_enough() if (self.exposure_us or 0) <= 1e6 / fps)

    def fps_choices_on(self, usb: str) -> tuple[int, ...]:
        """Those for a link of this USB version. USB 2 may offer 60 fps, but it has no margin for it."""
        return self.fps_choices[-1:] if usb.startswith(("1", "2")) else self.fps_choices

    def _rates_fast_enough(self) -> list[int]:
        return [fps for fps in ((self.fps,) if self.fps else _DEFAULT_RATES) if fps >= self.min_fps]

    @model_validator(mode="after")
    def _fast_enough(self) -> "CameraSettings":
        if not (rates := self._rates_fast_enough()):
            fps = self.fps or f"at most {_DEFAULT_RATES[0]}"
            raise ValueError(f"fps is {fps}, below min_fps {self.min_fps:g}; raise fps or lower min_fps")
        if not self.fps_choices:
            frame_us = 1e6 / rates[-1]
            raise ValueError(f"exposure_us is {self.exposure_us:g}, longer than a frame's {frame_us:.0f}; lower it")
        return self

    @model_validator(mode="after")
    def _gain_needs_exposure(self) -> "CameraSettings":
        if self.gain is not None and self.exposure_us is None:
            raise ValueError("gain is set, but automatic exposure controls it; set exposure_us too, or remove gain")
        return self
