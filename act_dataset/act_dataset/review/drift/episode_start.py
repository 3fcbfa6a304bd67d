"""How an episode began: the arm's pose, and what each camera saw."""

import math
from dataclasses import dataclass

import numpy as np

from act_dataset.layouts.detection import LayoutKind
from act_dataset.layouts.joint import TOOL_POSE
from act_dataset.reader import Episode
from act_dataset.review.drift.view_match import View
from act_dataset.robots import Robot
from act_dataset.rotations import Vector

_MAX_CAMERAS = 4
_NEAR_M = 0.2  # Most of what a wrist camera sees at the start is assumed to be further away than this.


@dataclass(frozen=True, eq=False)
class Start:
    robot: Robot
    state: Vector
    tool: Vector | None
    """Metres, then a quaternion."""
    views: dict[str, View]

    def wrist_view_change_deg(self, other: "Start") -> float:
        """The most that the difference between the two poses could seem to turn a camera on the wrist."""
        if self.tool is None or other.tool is None:
            # Each joint both turns the camera and carries it along.
            return 3 * math.degrees(np.abs(self.state - other.state)[list(self.robot.arm_dims)].sum())
        from scipy.spatial.transform import Rotation  # Here, since the workers that only read episodes do not need it.

        turn_rad = (Rotation.from_quat(self.tool[3:]).inv() * Rotation.from_quat(other.tool[3:])).magnitude()
        return math.degrees(turn_rad + math.dist(self.tool[:3], other.tool[:3]) / _NEAR_M)


def start_of(episode: Episode) -> Start | None:
    """Needs a sample. None if the first is not finite."""
    state = episode.state[0].astype(float)
    if not np.isfinite(state).all():
        return None
    cameras = episode.cameras[:_MAX_CAMERAS]
    views = {camera: View.of(episode.image(camera, 0), _pinhole(episode, camera)) for camera in cameras}
    return Start(episode.robot, state, _tool(episode), views)


def _tool(episode: Episode) -> Vector | None:
    if episode.layout.kind is not LayoutKind.JOINT:
        return None
    pose = episode[TOOL_POSE][0].astype(float)
    if not np.isfinite(pose).all() or not (length := np.linalg.norm(pose[3:])):
        return None
    return np.append(pose[:3], pose[3:] / length)


def _pinhole(episode: Episode, camera: str) -> Vector | None:
    values = np.asarray(episode.attributes.get(f"{camera}_intrinsics", ()))
    usable = values.shape == (4,) and values.dtype.kind in "fiu" and ((values > 1) & (values < 1e6)).all()
    return values.astype(float) if usable else None
