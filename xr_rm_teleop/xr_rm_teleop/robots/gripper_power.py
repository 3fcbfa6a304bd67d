"""Waiting for a gripper that has just been given power."""

import time
from collections.abc import Callable
from typing import TypeVar

from xr_rm_teleop.robots.devices import GripperError

T = TypeVar("T")

POWER_UP_S = 2.0
_RETRY_FOR_S = POWER_UP_S + 0.5
_RETRY_EVERY_S = 0.1


class GripperSilent(GripperError):
    """The controller answered, but the gripper did not."""


def retry_during_power_up(call: Callable[[], T]) -> T:
    """For set-up only: a repeated move would work the fingers long after it was asked for."""
    deadline_s = time.monotonic() + _RETRY_FOR_S
    while True:
        try:
            return call()
        except GripperSilent:
            if time.monotonic() > deadline_s:
                raise
        time.sleep(_RETRY_EVERY_S)
