"""The description of a robot: what its state, action and cameras mean.

Export, training and inference all use it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

CAMERA_ROLES = BASE_ROLE, LEFT_WRIST_ROLE, RIGHT_WRIST_ROLE = "base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb"
"""The image inputs of an OpenPI model."""
NAME_PATTERN = r"^[A-Za-z0-9_]{1,64}$"
"""For the names of robots and cameras."""


@dataclass(frozen=True)
class Robot:
    name: str
    state_names: tuple[str, ...]
    """The action has the same dimensions."""
    units: tuple[str, ...]
    cameras: Mapping[str, str] = field(hash=False)
    """Each camera's role in an OpenPI model."""
    fps: float = field(compare=False)
    """For a file that states no rate."""
    gripper_dims: tuple[int, ...]
    gripper_open: float = 1.0
    """A fully open gripper's value. Closed is 0."""
    binary_gripper: bool = False
    branch_centres_deg: Mapping[int, float] = field(default_factory=dict, hash=False)
    """The dimensions that are angles in degrees and wrap. An episode starts within half a turn of each centre."""
    other_cameras: tuple[str, ...] = ()
    """Cameras that are recorded, but for which an OpenPI model has no input left."""
    motion_limits: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """A built-in robot's own defaults for the fields of MotionLimits."""

    @property
    def camera_names(self) -> tuple[str, ...]:
        return (*self.cameras, *self.other_cameras)

    @property
    def width(self) -> int:
        return len(self.state_names)

    @property
    def arm_dims(self) -> tuple[int, ...]:
        return tuple(dim for dim in range(self.width) if dim not in self.gripper_dims)

    @property
    def cartesian(self) -> bool:
        """Its state and actions are tool poses, not joint angles."""
        return self.units[0] == "mm"

    @property
    def wrapping_dims(self) -> tuple[int, ...]:
        return tuple(self.branch_centres_deg)

    def same_arm(self, other: "Robot") -> bool:
        """Whether the states and actions of the two mean the same. Their cameras may differ."""
        return (self.name, self.state_names, self.units) == (other.name, other.state_names, other.units)

    def continuous(self, values: ArrayLike, near: NDArray[Any] | None = None) -> NDArray[np.float32]:
        """A copy of one sample (D,) or a run (T, D), with whole turns added so that no wrapping angle jumps.

        The first sample goes on the fixed branch, or as close as it can to the sample `near`.
        """
        result = np.array(values, np.float32)
        rows = np.atleast_2d(result)
        for dim, centre in self.branch_centres_deg.items():
            finite = np.isfinite(rows[:, dim])
            start = near[dim] if near is not None and np.isfinite(near[dim]) else centre
            angles = rows[finite, dim].astype(float)
            rows[finite, dim] = angles - 360 * np.cumsum(np.round(np.diff(angles, prepend=start) / 360))
        return result


def moves_with_arm(camera: str) -> bool:
    """ALOHA's convention: the name of a camera on the arm contains "wrist"."""
    return "wrist" in camera


def joint_robot(name: str, joint_names: Sequence[str], cameras: Mapping[str, str], *, binary_gripper: bool) -> Robot:
    """One arm whose state is its joint angles, then a gripper opening from 0 to 1."""
    return Robot(
        name,
        state_names=(*joint_names, "gripper"),
        units=(*["rad"] * len(joint_names), ""),
        cameras=cameras,
        fps=30,
        gripper_dims=(len(joint_names),),
        binary_gripper=binary_gripper,
    )


def cartesian_robot(name: str, cameras: Mapping[str, str], *, binary_gripper: bool) -> Robot:
    """One arm whose state is its tool pose, then a gripper opening from 0 to 1000."""
    return Robot(
        name,
        state_names=("x", "y", "z", "rx", "ry", "rz", "gripper"),
        units=("mm", "mm", "mm", "deg", "deg", "deg", ""),
        cameras=cameras,
        fps=30,
        gripper_dims=(6,),
        gripper_open=1000.0,
        binary_gripper=binary_gripper,
        # A tool that points down has rx near 180, where the controller's angle wraps to -180.
        branch_centres_deg={3: 180.0, 4: 0.0, 5: 0.0},
    )
