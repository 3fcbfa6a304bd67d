"""What a camera node shares with the other components of its container."""

from dataclasses import dataclass, field

from act_camera_lifecycle.driver import CameraInfo
from act_camera_lifecycle.frame_buffer import FrameBuffer
from act_camera_lifecycle.settings import CameraSettings


@dataclass(frozen=True)
class CameraProblem:
    reason: str
    """camera_inactive, camera_gone, camera_silent, camera_slow or camera_restarted."""
    detail: str
    """One line that starts with the camera's name."""


@dataclass
class CameraFeed:
    """Found at `shared[<camera node's name>]`, the same object for the life of that node.

    Only the camera node writes to it. It replaces `frames` and `info` on each activation.
    """

    problem: CameraProblem | None
    """None only while the camera is active, warm and streaming at its rate."""
    info: CameraInfo | None = None
    frames: FrameBuffer = field(default_factory=lambda: FrameBuffer(0))
    settings: CameraSettings | None = None
