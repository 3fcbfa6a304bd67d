"""An arm and a gripper that exist only in this process, and do at once what they are told."""

import time
from collections.abc import Callable

import numpy as np

from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.robots.devices import Command, Feedback, Opening


class MockArm:
    link_problem = ""

    def __init__(self, q: Array, clock: Callable[[], int] = time.monotonic_ns) -> None:
        self.q, self._clock = q, clock

    def read(self) -> Feedback | None:
        return Feedback(self.q, self._clock())

    def send(self, command: Command) -> bool:
        if self.link_problem or not np.isfinite(command.q).all():
            return False
        self.q = command.q
        return True

    def stop(self) -> None:
        """It is never between targets."""

    def close(self) -> None:
        self.link_problem = "the mock arm is closed"


class MockGripper:
    opening: float | None = None

    def move(self, opening: float) -> None:
        self.opening = opening


class MockAnalogGripper(MockGripper):
    def measure(self) -> Opening | None:
        return None if self.opening is None else Opening(self.opening, time.monotonic_ns())
