"""The gripper's requested and known states, with the waiting done off the control thread."""

import threading
from dataclasses import dataclass, replace

from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.devices import AnalogGripper, Gripper, GripperDidNotMove, GripperError

CLOSED, OPEN = 0.0, 1.0
_MEASURE_EVERY_S = 0.01


@dataclass(frozen=True)
class GripperStatus:
    target: float = CLOSED
    state: float = CLOSED  # an analog gripper's is measured, and any other's acknowledged
    initialised: bool = False
    pending: bool = False
    failed: bool = False
    failure_count: int = 0
    measured_ns: int = -1


class GripperWorker:
    """One command is in flight at a time. Of those requested meanwhile, the last is sent next.

    Teleop does not judge what counts as open: `open_from`, the least target that Trigger closes from, is handed in.
    """

    def __init__(self, gripper: Gripper | None, say: Say, open_from: float = OPEN) -> None:
        self.status = GripperStatus()
        self.analog = isinstance(gripper, AnalogGripper)
        self._gripper, self._say, self._open_from = gripper, say, open_from
        self._changed = threading.Condition()
        self._commanded = False

    def toggle(self) -> GripperStatus:
        """After a failure this asks for the same again. A gripper in an unknown state, or partly closed, is opened."""
        with self._changed:
            status = self.status
            if self.analog and status.failed and status.initialised:
                return self.request(status.target)
            # Fingers that hold something measure wider than their target.
            opening = status.target if status.pending or self.analog else status.state
            return self.request(CLOSED if status.initialised and opening >= self._open_from else OPEN)

    def request(self, opening: float) -> GripperStatus:
        with self._changed:
            if self._gripper is not None:
                self.status, self._commanded = replace(self.status, target=opening, pending=True), True
                self._changed.notify()
            return self.status

    def follow(self, opening: float) -> GripperStatus:
        """Request the nearest opening that this gripper has, unless that is its target already and did not fail."""
        opening = min(max(opening, CLOSED), OPEN) if self.analog else float(round(opening))
        with self._changed:
            status = self.status
            wanted = opening != status.target or (status.failed and not status.pending)
            return self.request(opening) if wanted else status

    def work(self, timeout_s: float) -> None:
        """Carry out the pending command, waiting up to `timeout_s` for one. Then measure, if the gripper can."""
        if self.analog and self.status.initialised:
            timeout_s = min(timeout_s, _MEASURE_EVERY_S)
        with self._changed:
            pending = self._changed.wait_for(lambda: self.status.pending, timeout_s)
            opening = self.status.target
        if pending and self._gripper is not None:
            self._move(self._gripper, opening)
        if isinstance(self._gripper, AnalogGripper):
            self._measure(self._gripper)

    def _move(self, gripper: Gripper, opening: float) -> None:
        word = "move" if self.analog else "open" if opening == OPEN else "close"
        try:
            gripper.move(opening)
        except GripperError as error:
            self._fail(word, error, finished=opening)
        else:
            with self._changed:
                self.status = replace(self.status, pending=self.status.target != opening, failed=False)
                if not self.analog:
                    self._say(f"gripper acknowledged: {word}")
                    self.status = replace(self.status, state=opening, initialised=True)

    def _fail(self, word: str, error: GripperError, finished: float | None = None) -> None:
        """`finished` is the target of the command that was in flight, if one was."""
        self._say(f"gripper did not {word}: {error}; check its cable and power, then press Trigger to try again")
        with self._changed:
            status = self.status
            pending = status.pending and status.target != finished
            self.status = replace(status, pending=pending, failed=True, failure_count=status.failure_count + 1)

    def _measure(self, gripper: AnalogGripper) -> None:
        try:
            opening, problem = gripper.measure(), "it is no longer initialised; press Trigger to set it up"
        except GripperDidNotMove as error:
            self._fail("move", error)
            return
        except GripperError as error:
            opening, problem = None, f"{error}; check its cable and power"
        with self._changed:
            status = self.status
            if opening is not None:
                # Until it is told something, its target is to stay as it is.
                target = status.target if self._commanded else opening.value
                self.status = replace(
                    status, target=target, state=opening.value, measured_ns=opening.measured_ns, initialised=True
                )
            elif status.initialised:
                self._say(f"the gripper's opening is unknown: {problem}")
                self.status = replace(status, initialised=False, failure_count=status.failure_count + 1)
