"""Follows the recorder's status topic."""

import threading
import time
from collections import deque
from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import String

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos


class StatusWatcher:
    """Hands out each status once, in order, so that a brief one such as SAVED is never missed.

    Something else must spin the node.
    """

    def __init__(self, node: Node, topic: str, cancelled: Callable[[], bool] = lambda: False) -> None:
        self.current = ""
        self._unread: deque[str] = deque(maxlen=1000)
        self._arrived = threading.Condition()
        self._cancelled = cancelled
        node.create_subscription(String, topic, self._on_status, qos.LATCHED_READER)

    def skip_unread(self) -> None:
        with self._arrived:
            self._unread.clear()

    def wait_for(self, *starts: str, timeout_s: float = 20.0) -> str:
        """The next unread status that begins with one of `starts`."""
        deadline_s = time.monotonic() + timeout_s
        with self._arrived:
            while time.monotonic() < deadline_s and not self._cancelled():
                while self._unread:
                    if (status := self._unread.popleft()).startswith(starts):
                        return status
                self._arrived.wait(0.05)
        shown = self.current or "nothing"
        raise Refusal(f"the recorder did not show {' or '.join(starts)} within {timeout_s:g} s; it shows {shown}")

    def _on_status(self, message: String) -> None:
        with self._arrived:
            self.current = message.data
            self._unread.append(message.data)
            self._arrived.notify_all()
