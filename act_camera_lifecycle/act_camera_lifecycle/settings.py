"""One camera's settings."""

from pydantic import Field, model_validator

from act_camera_lifecycle.drivers.table import DEFAULT_DRIVER, DRIVERS
from act_lifecycle.settings import Settings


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
    fps: int = Field(30, ge=1, le=120)
    depth: bool = False
    """Also stream depth, aligned to the colour image."""
    exposure_us: float | None = Field(None, ge=10, le=1e6)
    """Locks the exposure. Unset, it is automatic."""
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

    @model_validator(mode="after")
    def _fast_enough(self) -> "CameraSettings":
        if self.fps < self.min_fps:
            raise ValueError(f"fps is {self.fps}, below min_fps {self.min_fps:g}; raise fps or lower min_fps")
        if self.exposure_us and self.exposure_us > (frame_us := 1e6 / self.fps):
            raise ValueError(f"exposure_us is {self.exposure_us:g}, longer than a frame's {frame_us:.0f}; lower it")
        return self
