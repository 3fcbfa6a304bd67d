"""The setup that every command that moves the arm shares: ROS, the arm and the terminal."""

import atexit
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from rclpy.node import Node

from act_dataset.robots import Robot
from act_dataset.samples import robot_of
from act_lifecycle.dds import unanswered
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.discovery import discover_arms
from act_lifecycle.process import ros_command
from act_lifecycle.spinning import spinning
from act_policy_lifecycle.session.arm_link import ArmLink
from act_policy_lifecycle.session.keyboard import Keyboard
from act_policy_lifecycle.session.stop_requests import stop_requests

_DISCOVERY_S = 5.0
_OTHER_ARM_S = 0.5  # how long to look for a second arm, when none was named


class NoRig(Refusal):
    """No arm at all was found."""


@dataclass(frozen=True)
class Session:
    node: Node
    link: ArmLink
    robot: Robot
    keyboard: Keyboard

    def cancelled(self) -> str:
        """Why the person wants to stop, or nothing. Once set, it stays."""
        return self.link.cancelled()

    def confirm(self, question: str) -> bool:
        """True only if a person at a terminal answers yes."""
        if not self.keyboard.present or self.cancelled():
            return False
        return self.keyboard.ask(f"{question} [y/N]", self.cancelled).lower() in ("y", "yes")


@contextmanager
def arm_session(arm: str | None = None, *, option: str = "--arm") -> Iterator[Session]:
    """`arm` is a side or a whole name; by default, the rig's only arm. `option` is how the command takes it.

    A Refusal passes through, after the clean-up.
    """
    refused: Refusal | None = None
    with ros_command() as stop, ExitStack() as stack:
        keyboard, cancelled = stack.enter_context(stop_requests(stop))
        node = stack.enter_context(spinning(Node(f"act_command_{os.getpid()}")))
        try:
            link = ArmLink(node, _find_arm(node, arm, option, cancelled), cancelled)
            yield Session(node, link, robot_of(link.sample), keyboard)
        except Refusal as refusal:
            refused = refusal
    if stop.signal == signal.SIGINT:
        atexit.register(_exit_by_sigint)
    if refused:
        raise refused


def _exit_by_sigint() -> None:
    """End by SIGINT. After a normal exit a shell would continue its loop, and move the arm again."""
    with suppress(OSError):
        sys.stdout.flush()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)


def _find_arm(node: Node, wanted: str | None, option: str, cancelled: Callable[[], str]) -> str:
    deadline_s = time.monotonic() + _DISCOVERY_S
    while True:
        if why := cancelled():
            raise Refusal(f"not moving: {why}")
        found = discover_arms(node)
        arms = [names.arm for names in found]
        fitting = [names.arm for names in found if wanted in (None, names.arm, names.side)]
        if fitting:
            deadline_s = min(deadline_s, time.monotonic() + (0 if wanted else _OTHER_ARM_S))
        if time.monotonic() >= deadline_s:
            break
        time.sleep(0.02)
    if not arms:
        raise NoRig(unanswered("rig"))
    if not fitting:
        raise Refusal(f"the rig has no arm {wanted!r}, only {' and '.join(arms)}; start that arm with `act up --arm`")
    if len(fitting) > 1:
        raise Refusal(f"the rig has {' and '.join(fitting)}; choose one with {option}")
    return fitting[0]
