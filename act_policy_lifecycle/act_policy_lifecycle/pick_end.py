"""When a pick is over. A policy never says so itself."""

from collections.abc import Sequence

import numpy as np

PICKED = "the gripper has let go and the arm is at rest"
REST_S = 1.0
_REST_RAD = 0.01
# Far apart, and closed is well above 0: a gripper with a range stops where the fruit is.
_CLOSED_BELOW, _OPEN_ABOVE = 0.7, 0.9


class PickEnd:
    """Over once the gripper has been open, closed and open again, and no joint has then moved for REST_S."""

    def __init__(self) -> None:
        self.over = False
        self._was_open = self._has_closed = False
        self._rest: tuple[int, Sequence[float]] | None = None

    def update(self, now_ns: int, joints_rad: Sequence[float], gripper: float) -> None:
        is_open = gripper > _OPEN_ABOVE
        self._was_open |= is_open
        self._has_closed |= self._was_open and gripper < _CLOSED_BELOW
        if not (self._has_closed and is_open):
            self._rest = None
        elif self._rest is None or np.abs(np.subtract(joints_rad, self._rest[1])).max() > _REST_RAD:
            self._rest = (now_ns, joints_rad)
        elif now_ns - self._rest[0] >= REST_S * 1e9:
            self.over = True
