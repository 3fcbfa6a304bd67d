"""Settings of a Modbus gripper on the arm's tool connector."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from act_lifecycle.settings import Settings
from xr_rm_teleop.robots.gripper_maps import PRESETS, RegisterMap, Write

WriteText = Annotated[str, AfterValidator(lambda text: str(Write.parse(text)))]


class GripperSettings(Settings):
    model: str
    """dh_ag95, inspire_eg2, changingtek, omnipicker, custom or none."""
    open_on_start: bool = False
    """Open once, when the arm first connects. Otherwise the first Trigger press does."""
    stick_travel_s: float = Field(default=1.0, ge=0.2, le=20)
    """How long the stick, pushed fully sideways, takes to open or close a gripper that takes any opening."""
    device: int = Field(default=1, ge=1, le=247)
    """The Modbus slave address."""
    baud_rate: Literal[9600, 115200, 460800] = 115200
    tool_voltage_v: Literal[12, 24] | None = None
    """Switches the tool connector's supply on. Unset, the supply is left as it is."""
    setup: tuple[WriteText, ...] = ()
    """Writes such as "0x0101=30", made before the first move. These four keys replace a preset's."""
    ready: WriteText | None = None
    """What a register reads once set-up has finished, such as "0x0200=1"."""
    open: tuple[WriteText, ...] = ()
    close: tuple[WriteText, ...] = ()

    @field_validator("model")
    @classmethod
    def _known(cls, model: str) -> str:
        if model not in (*PRESETS, "custom", "none"):
            raise ValueError(f"got {model!r:.60}; use one of {', '.join(PRESETS)}, custom or none")
        return model

    @model_validator(mode="after")
    def _can_move(self) -> "GripperSettings":
        if self.model == "custom" and not (self.open and self.close):
            raise ValueError('a custom model needs open and close; add them, such as open: ["0x0103=1000"]')
        return self

    @property
    def fitted(self) -> bool:
        return self.model != "none"

    def registers(self) -> RegisterMap:
        preset = PRESETS.get(self.model, RegisterMap((), (), ()))
        return RegisterMap(
            setup=tuple(map(Write.parse, self.setup)) or preset.setup,
            open=tuple(map(Write.parse, self.open)) or preset.open,
            close=tuple(map(Write.parse, self.close)) or preset.close,
            ready=Write.parse(self.ready) if self.ready else preset.ready,
        )
