"""The simulator's settings."""

import os
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from act_lifecycle.settings import Settings, UserPath
from xr_rm_sim.realism import REALISM, Realism, RealismName
from xr_rm_sim.robots.catalog import DEFAULT_ROBOT, find_robot
from xr_rm_sim.robots.description import SimRobot

Side = Literal["left", "right"]

_MAX_SOCKET_PATH_BYTES = 107


def wrist_camera_name(side: str) -> str:
    return f"cam_{side}_wrist"


class SimArm(Settings):
    robot: str = DEFAULT_ROBOT.name
    port: int = Field(ge=1, le=65535)
    """Where its emulated controller listens, on 127.0.0.1."""
    motion_port: int = Field(0, ge=0, le=65535)
    feedback_port: int = Field(0, ge=0, le=65535)
    """For a controller with three ports, such as the CR5's. 0 chooses a free port."""
    variant: str = "B"
    """For a robot that has variants, such as the RM75."""
    tool_length_m: float = Field(0.16, ge=0.1, le=0.3)
    """From the flange to the point between the finger pads."""
    home_deg: tuple[Annotated[float, Field(ge=-360, le=360)], ...] = Field((), validate_default=True)
    """Where the arm starts, and where it must return to for a new tomato. Unset, it points at the plant."""

    @property
    def description(self) -> SimRobot:
        return find_robot(self.robot)

    @field_validator("robot")
    @classmethod
    def _known_robot(cls, name: str) -> str:
        return find_robot(name).name

    @field_validator("variant")
    @classmethod
    def _known_variant(cls, variant: str, info: ValidationInfo) -> str:
        if "robot" in info.data and (check_variant := find_robot(info.data["robot"]).check_variant):
            check_variant(variant)
        return variant

    @field_validator("home_deg")
    @classmethod
    def _one_for_each_joint(cls, home_deg: tuple[float, ...], info: ValidationInfo) -> tuple[float, ...]:
        if "robot" not in info.data:  # The robot is unknown, and that error is reported.
            return home_deg
        default_deg = find_robot(info.data["robot"]).home_deg
        if home_deg and len(home_deg) != len(default_deg):
            raise ValueError(f"has {len(home_deg)} angles; give {len(default_deg)}, one for each joint")
        return home_deg or default_deg


class SimCameraSettings(Settings):
    serial: str = Field(min_length=1)
    model: str = Field(min_length=1)
    width: int = Field(640, ge=16, le=4096)
    height: int = Field(480, ge=16, le=4096)
    fps: int | None = Field(None, ge=1, le=120)
    """The one rate that it offers. Unset, it offers 30 fps and the rate that `realism` gives."""


class SimSettings(Settings):
    socket: UserPath
    """The Unix socket for cameras, the scripted operator and tests."""
    arms: dict[Side, SimArm] = Field(min_length=1)
    """The right arm is the one at the plant."""
    cameras: dict[str, SimCameraSettings] = Field(default_factory=dict)
    """By view: top, cam_high, or cam_right_wrist or cam_left_wrist on a robot that has a wrist camera."""
    generation: Literal[3, 4] = 3
    """Of the arm controllers."""
    servo_replies: bool = True
    """Whether a CR5 answers ServoP. Dobot's guide and its own code disagree."""
    seed: int = Field(0, ge=0)
    """Fixes the tomato's positions, each camera's drift, and the scripted operator's habits and link."""
    realism: RealismName = "typical"
    """Typical has a real rig's lag, noise and stalls. Ideal is for tests that need exactness."""
    tomato_diameter_m: float = Field(0.056, ge=0.02, le=0.09)
    """The gripper opens to 0.095 m."""
    lag_s: Annotated[float, Field(ge=0, le=2)] | None = None
    """How far the joints trail their targets. Unset, `realism` decides."""
    camera_delay_s: Annotated[float, Field(ge=0.02, le=0.2)] | None = None
    """From a picture's exposure to its arrival. Drawing it takes up to 0.02 s. Unset, `realism` decides."""
    frame_loss_ratio: Annotated[float, Field(ge=0, le=0.5)] | None = None
    """The share of each camera's frames that never arrive. Unset, `realism` decides."""

    @property
    def camera_realism(self) -> Realism:
        given = self.model_dump(include={"camera_delay_s", "frame_loss_ratio"}, exclude_none=True)
        return replace(REALISM[self.realism], **given)

    @property
    def arm_lag_s(self) -> float:
        return REALISM[self.realism].arm_lag_s if self.lag_s is None else self.lag_s

    @model_validator(mode="after")
    def _can_be_built(self) -> "SimSettings":
        if (length := len(os.fsencode(self.socket))) > _MAX_SOCKET_PATH_BYTES:
            raise ValueError(f"socket is {length} bytes long, limit {_MAX_SOCKET_PATH_BYTES}; use a shorter path")
        views = ["top", "cam_high"]
        views += [wrist_camera_name(side) for side, arm in self.arms.items() if arm.description.add_wrist_camera]
        for name in self.cameras:
            if name not in views:
                raise ValueError(f"the scene has no camera named {name}; use one of {', '.join(views)}")
        if len({camera.serial for camera in self.cameras.values()}) < len(self.cameras):
            raise ValueError("two cameras have the same serial; give each its own")
        return self
