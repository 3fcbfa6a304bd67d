"""The simulator's settings."""

import os
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from act_lifecycle.settings import Settings, UserPath
from xr_rm_teleop.robots.rm75.model import known_variant

Side = Literal["left", "right"]

_MAX_SOCKET_PATH_BYTES = 107
_HOME_DEG = {"rm75": (0, 15, 0, 120, 0, -45, 0), "cr5": (25.1, 18.0, -121.5, 55.7, 72.6, -71.7)}


class SimArm(Settings):
    robot: Literal["rm75", "cr5"] = "rm75"
    port: int = Field(ge=1, le=65535)
    """Where its emulated controller listens, on 127.0.0.1."""
    motion_port: int = Field(0, ge=0, le=65535)
    feedback_port: int = Field(0, ge=0, le=65535)
    """The CR5's other two ports. 0 takes a free one."""
    variant: str = "B"
    """Of the RM75."""
    tool_length_m: float = Field(0.16, ge=0.1, le=0.3)
    """From the flange to the point between the finger pads."""
    home_deg: tuple[Annotated[float, Field(ge=-360, le=360)], ...] = Field((), validate_default=True)
    """Where the arm starts, and where it must return to for a new tomato. Unset, it points at the plant."""

    @field_validator("variant")
    @classmethod
    def _known(cls, variant: str, info: ValidationInfo) -> str:
        return known_variant(variant) if info.data.get("robot") == "rm75" else variant

    @field_validator("home_deg")
    @classmethod
    def _one_for_each_joint(cls, home_deg: tuple[float, ...], info: ValidationInfo) -> tuple[float, ...]:
        usual = _HOME_DEG[info.data.get("robot", "rm75")]
        if home_deg and len(home_deg) != len(usual):
            raise ValueError(f"has {len(home_deg)} angles; give {len(usual)}, one for each joint")
        return home_deg or usual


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
    """By view: top, cam_high, or an RM75's cam_right_wrist or cam_left_wrist."""
    generation: Literal[3, 4] = 3
    """Of the arm controllers."""
    servo_replies: bool = True
    """Whether a CR5 answers ServoP. Dobot's guide and its own code disagree."""
    seed: int = Field(0, ge=0)
    """Fixes the tomato's positions and each camera's drift."""
    tomato_diameter_m: float = Field(0.056, ge=0.02, le=0.09)
    """The gripper opens to 0.095 m."""
    lag_s: float = Field(0.03, ge=0, le=2)
    """How far the joints trail their targets."""

    @model_validator(mode="after")
    def _can_be_built(self) -> "SimSettings":
        if (length := len(os.fsencode(self.socket))) > _MAX_SOCKET_PATH_BYTES:
            raise ValueError(f"socket is {length} bytes long, limit {_MAX_SOCKET_PATH_BYTES}; use a shorter path")
        views = ["top", "cam_high", *(f"cam_{side}_wrist" for side, arm in self.arms.items() if arm.robot == "rm75")]
        for name in self.cameras:
            if name not in views:
                raise ValueError(f"the scene has no camera named {name}; use one of {', '.join(views)}")
        if len({camera.serial for camera in self.cameras.values()}) < len(self.cameras):
            raise ValueError("two cameras have the same serial; give each its own")
        return self
