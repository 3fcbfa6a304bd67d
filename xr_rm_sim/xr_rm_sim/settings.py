"""The simulator's settings."""

import os
from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from act_lifecycle.settings import Settings, UserPath
from xr_rm_teleop.rm75 import FLANGE_OFFSET_M

Side = Literal["left", "right"]

_MAX_SOCKET_PATH_BYTES = 107


class SimArm(Settings):
    port: int = Field(ge=1, le=65535)
    """Where its emulated controller listens, on 127.0.0.1."""
    variant: str = "B"
    tool_length_m: float = Field(0.16, ge=0.1, le=0.3)
    """From the flange to the point between the finger pads."""
    home_deg: tuple[Annotated[float, Field(ge=-360, le=360)], ...] = Field(
        (0, 15, 0, 120, 0, -45, 0), min_length=7, max_length=7
    )
    """Where the arm starts, and where it must return to for a new tomato."""

    @field_validator("variant")
    @classmethod
    def _known(cls, variant: str) -> str:
        if variant not in FLANGE_OFFSET_M:
            raise ValueError(f"got {variant!r:.60}; use one of {', '.join(FLANGE_OFFSET_M)}")
        return variant


class SimCameraSettings(Settings):
    serial: str = Field(min_length=1)
    model: str = Field(min_length=1)
    width: int = Field(640, ge=16, le=4096)
    height: int = Field(480, ge=16, le=4096)
    fps: int = Field(30, ge=1, le=120)


class SimSettings(Settings):
    socket: UserPath
    """The Unix socket for cameras, the scripted operator and tests."""
    arms: dict[Side, SimArm] = Field(min_length=1)
    """The right arm is the one at the plant."""
    cameras: dict[str, SimCameraSettings] = Field(default_factory=dict)
    """By view: cam_high, cam_right_wrist or cam_left_wrist."""
    generation: Literal[3, 4] = 3
    """Of the arm controllers."""
    seed: int = Field(0, ge=0)
    """Fixes the tomato's positions and each camera's drift."""
    lag_s: float = Field(0.03, ge=0, le=2)
    """How far the joints trail their targets."""

    @model_validator(mode="after")
    def _can_be_built(self) -> "SimSettings":
        if (length := len(os.fsencode(self.socket))) > _MAX_SOCKET_PATH_BYTES:
            raise ValueError(f"socket is {length} bytes long, limit {_MAX_SOCKET_PATH_BYTES}; use a shorter path")
        views = ["cam_high", *(f"cam_{side}_wrist" for side in self.arms)]
        for name in self.cameras:
            if name not in views:
                raise ValueError(f"the scene has no camera named {name}; use one of {', '.join(views)}")
        if len({camera.serial for camera in self.cameras.values()}) < len(self.cameras):
            raise ValueError("two cameras have the same serial; give each its own")
        return self
