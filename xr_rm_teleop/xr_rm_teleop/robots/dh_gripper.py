"""What a DH gripper reports, and whether that shows it following its target. Handed the time."""

from typing import NamedTuple

from xr_rm_teleop.robots.devices import GripperDidNotMove

INITIALISE_ADDRESS, TARGET_ADDRESS, STATUS_ADDRESS = 0x0100, 0x0103, 0x0200

_START_WITHIN_S = 1.5
_MOVING, _HOLDING = 0, 2
# Positions are in thousandths of the full travel.
_ARRIVED_WITHIN = 50
_NOISE = 10


class DhStatus(NamedTuple):
    """The three registers from STATUS_ADDRESS on."""

    initialisation: int
    grasp: int
    position: int

    @property
    def initialised(self) -> bool:
        return self.initialisation == 1

    @property
    def moving_or_holding(self) -> bool:
        """All that is used of `grasp`. Any other state confirms nothing, and then only the position counts."""
        return self.grasp in (_MOVING, _HOLDING)


class MotionCheck:
    """A target is confirmed once the fingers are at it, have moved, or are closing on something."""

    def __init__(self, open_position: int, closed_position: int) -> None:
        self._open_position = open_position
        self._opening_sign = 1 if open_position > closed_position else -1
        self._target: int | None = None
        self._first: tuple[float, int] | None = None  # the time and position of the first report since then

    @property
    def waiting(self) -> bool:
        return self._target is not None

    def expect(self, target: int) -> None:
        """A newer target does not extend the wait, so a stream of them is checked too."""
        self._target = target

    def reset(self) -> None:
        self._target = self._first = None

    def update(self, status: DhStatus, now_s: float) -> None:
        """Raises GripperDidNotMove, once, if the target is not confirmed in time."""
        if (target := self._target) is None:
            return
        position = status.position
        since_s, first_position = self._first = self._first or (now_s, position)
        if (
            abs(position - target) <= _ARRIVED_WITHIN
            or abs(position - first_position) > _NOISE
            or self._grasping(status, target)
        ):
            self.reset()
        elif now_s - since_s > _START_WITHIN_S:
            self.reset()
            raise GripperDidNotMove(
                f"it acknowledged position {target}, but has stayed at {position} for {_START_WITHIN_S:g} s"
            )

    def _grasping(self, status: DhStatus, target: int) -> bool:
        """Fingers that are blocked while still fully open are not grasping anything."""
        closing = (status.position - target) * self._opening_sign > 0
        has_left_open = (self._open_position - status.position) * self._opening_sign > _NOISE
        return closing and has_left_open and status.moving_or_holding
