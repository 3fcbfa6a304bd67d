"""The last target that was sent: whether the arm is still on its way there, and where the next motion starts."""

import math

import numpy as np

from xr_rm_teleop.control.faults.following import MOVED_RAD, SETTLED_RAD, FollowingWatch
from xr_rm_teleop.control.geometry import Array, Pose, largest
from xr_rm_teleop.control.workspace import Workspace
from xr_rm_teleop.robots.devices import Command
from xr_rm_teleop.settings import WorkspaceSettings

_ARRIVED_RAD = math.radians(0.2)
_LONGEST_WAIT = 3  # response times, for an arm that never comes to rest


class LastTarget:
    """A controller keeps its last target until it is told to stop, and goes there whenever it becomes free to."""

    def __init__(self, workspace: WorkspaceSettings, following: FollowingWatch) -> None:
        self._workspace, self._following = workspace, following
        self.command: Command | None = None
        self.pending = False  # the arm has neither come to rest nor been stopped since
        self._sent_s = 0.0
        self._travel_rad: Array | float = 0.0  # of each joint's target, since the arm was last at rest
        self._offset_rad: Array | float = 0.0  # from its target, when the arm last came to rest
        self._settled_q: Array | None = None
        self._displaced = False  # halted, faulted or moved by something else since

    def sent(self, command: Command, now_ns: int) -> None:
        before = self.command if self.pending else None
        self._travel_rad = self._travel_rad + np.abs(command.q - before.q) if before else 0.0
        self.command, self.pending, self._sent_s = command, True, now_ns / 1e9
        self._settled_q, self._displaced = None, False
        self._following.sent(command.q, now_ns)

    def abandon(self) -> None:
        self.pending, self._displaced = False, True

    def settle(self, q_actual: Array, now_ns: int) -> bool:
        """Call while nobody drives. True, once, if the arm has come to rest short of the target and needs a stop."""
        if not self.pending or self.command is None:
            return False
        now_s, response_s = now_ns / 1e9, self._following.response_s
        at_rest = now_s - max(self._sent_s, self._following.moved_s) > response_s
        if not at_rest and now_s - self._sent_s < _LONGEST_WAIT * response_s:
            return False
        offset_rad = q_actual - self.command.q
        # A joint cannot fall short by more than it was asked to move; the rest is sag.
        short = largest(np.minimum(np.abs(offset_rad), self._travel_rad)) > _ARRIVED_RAD
        # The same offset as last time is sag too, and the next motion may start from the target.
        self._displaced = short and largest(offset_rad - self._offset_rad) > _ARRIVED_RAD
        self.pending, self._offset_rad = False, offset_rad
        return short

    def next_start(self, q_actual: Array, tcp_actual: Pose) -> Array:
        """Call while nobody drives.

        The next motion starts from the last target for as long as the arm is at it, or on its way. Starting from
        the feedback would add the arm's sag each time, and pull a lagging arm back. But an arm that was stopped
        short, or moved since, must not jump to the target.
        """
        if self.command is None:
            return q_actual
        if self.pending:
            return self.command.q
        if self._settled_q is None:
            self._settled_q = q_actual
        self._displaced |= largest(q_actual - self._settled_q) > MOVED_RAD
        off_rad = largest(self.command.q - q_actual)
        if not self._displaced:
            return self.command.q if off_rad <= SETTLED_RAD else q_actual
        # At a wall, encoder noise alone must not take each new start a little further out.
        if off_rad <= _ARRIVED_RAD and Workspace(self._workspace, self.command.tcp.position).wall_crossed(
            tcp_actual.position
        ):
            return self.command.q
        return q_actual
