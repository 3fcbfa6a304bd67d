"""Detects the end of a pick, which a policy does not report."""

from collections.abc import Sequence

import numpy as np

from act_dataset.gripper import GripperState

PICKED = "the gripper has let go and the arm is at rest"
REST_S = 1.0
_REST_RAD = 0.01


class PickEnd:
    """Over once the gripper has been open, closed or holding, and open again, and the joints have rested for REST_S."""

    def __init__(self) -> None:
        self.over = False
        self._was_open = self._has_grasped = self._released = False
        self._rest: tuple[int, Sequence[float]] | None = None

    def update(self, now_ns: int, joints_rad: Sequence[float], gripper: GripperState) -> None:
        # Other states change nothing: open fingers often lag behind a policy's noisy target.
        if gripper is GripperState.OPEN:
            self._was_open, self._released = True, self._has_grasped
        elif gripper.grasping:
            self._has_grasped, self._released = self._was_open, False
        if not self._released:
            self._rest = None
        elif self._rest is None or np.abs(np.subtract(joints_rad, self._rest[1])).max() > _REST_RAD:
            self._rest = (now_ns, joints_rad)
        elif now_ns - self._rest[0] >= REST_S * 1e9:
            self.over = True
