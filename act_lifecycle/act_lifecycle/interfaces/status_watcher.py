"""Follows the recorder's structured status."""

import threading
import time
from collections import deque
from collections.abc import Callable

from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.names import RECORDER_TEXT_TOPIC, recorder_status_topic
from act_lifecycle.interfaces.recorder_status import RecorderStatus
from act_lifecycle.interfaces.status_message import RecorderStatusMessage, from_message

_WAIT_S = 20.0


def subscribe_to_status(
    node: Node, on_status: Callable[[RecorderStatus], None], text_topic: str = RECORDER_TEXT_TOPIC
) -> None:
    """Calls back with the current status and each later one. `text_topic` is the recorder's `status_topic` setting."""
    node.create_subscription(
        RecorderStatusMessage,
        recorder_status_topic(text_topic),
        lambda message: on_status(from_message(message)),
        qos.LATCHED_READER,
    )


class StatusWatcher:
    """Returns each status once, in order, so that a brief one such as FINISHED is never missed.

    Another thread must spin the node.
    """

    def __init__(
        self, node: Node, text_topic: str = RECORDER_TEXT_TOPIC, cancelled: Callable[[], bool] = lambda: False
    ) -> None:
        self.current: RecorderStatus | None = None
        self._unread: deque[RecorderStatus] = deque(maxlen=1000)
        self._arrived = threading.Condition()
        self._cancelled = cancelled
        subscribe_to_status(node, self._on_status, text_topic)

    @property
    def current_text(self) -> str:
        """The current status, for an error message."""
        return self.current.text if self.current else "nothing"

    def skip_unread(self) -> None:
        with self._arrived:
            self._unread.clear()

    def wait_for(self, *wanted: str, timeout_s: float = _WAIT_S) -> RecorderStatus:
        """The next unread status whose state or outcome is in `wanted`. Give the enums or their values."""

        def matches(status: RecorderStatus) -> bool:
            return status.state in wanted or status.outcome in wanted

        return self.wait_until(matches, " or ".join(wanted), timeout_s)

    def wait_until(
        self, matches: Callable[[RecorderStatus], bool], description: str, timeout_s: float = _WAIT_S
    ) -> RecorderStatus:
        """The next unread status that `matches`. Raises Refusal, with `description` in it, after the timeout."""
        deadline_s = time.monotonic() + timeout_s
        with self._arrived:
            while time.monotonic() < deadline_s and not self._cancelled():
                while self._unread:
                    status = self._unread.popleft()
                    if matches(status):
                        return status
                self._arrived.wait(0.05)
        raise Refusal(f"the recorder did not show {description} within {timeout_s:g} s; it shows {self.current_text}")

    def _on_status(self, status: RecorderStatus) -> None:
        with self._arrived:
            self.current = status
            self._unread.append(status)
            self._arrived.notify_all()
