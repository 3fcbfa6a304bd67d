"""The gripper's requested and acknowledged states, with the waiting done off the control thread."""

import threading
from dataclasses import dataclass, replace

from xr_rm_teleop.devices import Gripper, GripperError
from xr_rm_teleop.notices import Say

CLOSED, OPEN = 0.0, 1.0


@dataclass(frozen=True)
class GripperStatus:
    target: float = CLOSED
    state: float = CLOSED
    initialised: bool = False
    pending: bool = False
    failed: bool = False
    failure_count: int = 0


class GripperWorker:
    """One command is in flight at a time. Of those requested meanwhile, the last is sent next."""

    def __init__(self, gripper: Gripper | None, say: Say) -> None:
        self.status = GripperStatus()
        self._gripper, self._say = gripper, say
        self._changed = threading.Condition()

    def toggle(self) -> GripperStatus:
        """After a failure this asks for the same again. A gripper in an unknown state is opened."""
        with self._changed:
            status = self.status
            is_open = status.initialised and (status.target if status.pending else status.state) >= 0.5
            return self.request(CLOSED if is_open else OPEN)

    def request(self, opening: float) -> GripperStatus:
        with self._changed:
            if self._gripper is not None:
                self.status = replace(self.status, target=opening, pending=True)
                self._changed.notify()
            return self.status

    def work(self, timeout_s: float) -> None:
        """Carry out the pending command, waiting up to `timeout_s` for one."""
        with self._changed:
            if not self._changed.wait_for(lambda: self.status.pending, timeout_s) or self._gripper is None:
                return
            opening = self.status.target
        word = "open" if opening >= 0.5 else "close"
        try:
            self._gripper.move(opening)
        except GripperError as error:
            self._say(f"gripper did not {word}: {error}; check its cable and power, then press Trigger to try again")
            with self._changed:
                status = self.status
                self.status = replace(
                    status, pending=status.target != opening, failed=True, failure_count=status.failure_count + 1
                )
        else:
            self._say(f"gripper acknowledged: {word}")
            with self._changed:
                self.status = replace(
                    self.status, pending=self.status.target != opening, failed=False, state=opening, initialised=True
                )
