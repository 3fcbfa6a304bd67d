"""What each robot's observation means. Export, training and inference all take it from here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Robot:
    name: str
    state_names: tuple[str, ...]
    """The action has the same dimensions."""
    units: tuple[str, ...]
    cameras: Mapping[str, str]
    """Each camera's role in an OpenPI model."""
    fps: float
    """For a file that states no rate."""
    gripper_dims: tuple[int, ...]
    gripper_open: float = 1.0
    """A fully open gripper's value. Closed is 0."""
    binary_gripper: bool = False
    branch_centres_deg: Mapping[int, float] = field(default_factory=dict)
    """The dimensions that are angles in degrees and wrap. Each starts a take within half a turn of its centre."""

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


RM75 = Robot(
    "rm75",
    state_names=(*(f"joint{number}" for number in range(1, 8)), "gripper"),
    units=(*["rad"] * 7, ""),
    # OpenPI's one-armed robots all put their wrist camera in the left slot.
    cameras={"cam_high": "base_0_rgb", "cam_right_wrist": "left_wrist_0_rgb"},
    fps=30,
    gripper_dims=(7,),
    binary_gripper=True,
)

CR5 = Robot(
    "cr5",
    state_names=("x", "y", "z", "rx", "ry", "rz", "gripper"),
    units=("mm", "mm", "mm", "deg", "deg", "deg", ""),
    cameras={"top": "base_0_rgb"},
    fps=30,
    gripper_dims=(6,),
    gripper_open=1000.0,
    # A tool that points down has rx at 180, right on the controller's seam.
    branch_centres_deg={3: 180.0, 4: 0.0, 5: 0.0},
)

_ALOHA_ARM = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper")
ALOHA = Robot(
    "aloha",
    state_names=tuple(f"{side}_{joint}" for side in ("left", "right") for joint in _ALOHA_ARM),
    units=(*["rad"] * 6, "") * 2,
    cameras={"cam_high": "base_0_rgb", "cam_left_wrist": "left_wrist_0_rgb", "cam_right_wrist": "right_wrist_0_rgb"},
    fps=50,
    gripper_dims=(6, 13),
)

ROBOTS = {robot.name: robot for robot in (RM75, CR5, ALOHA)}
