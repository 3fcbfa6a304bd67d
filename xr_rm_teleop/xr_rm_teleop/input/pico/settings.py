"""Settings of the bridge from the PICO's PC service to UDP."""

from pydantic import Field, model_validator

from act_lifecycle.settings import Settings
from xr_rm_teleop.settings import Address, Port


class Thresholds(Settings):
    """Where an analogue lever, from 0 to 1, counts as pressed and as released. In between it stays as it was."""

    press: float = Field(default=0.6, gt=0, le=1)
    release: float = Field(default=0.4, gt=0, le=1)

    @model_validator(mode="after")
    def _apart(self) -> "Thresholds":
        if self.release >= self.press:
            raise ValueError(f"release is {self.release:g} and press {self.press:g}; set release lower than press")
        return self


class BridgeSettings(Settings):
    host: Address = "127.0.0.1"
    """Where the packets go: the receiver's address."""
    port: Port = 15000
    service_port: Port = 60061
    """The PC service's gRPC port on this machine."""
    grip: Thresholds = Thresholds()
    trigger: Thresholds = Thresholds()
