"""Reads the recorder's status text as a person does, so that rig tests hold its wording."""

import queue
import time

from std_msgs.msg import String

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos


class StatusText:
    def __init__(self, node):
        self.current = ""
        self._lines = queue.SimpleQueue()
        node.create_subscription(String, "act/recording_status", self._on_line, qos.LATCHED_READER)

    def skip_unread(self):
        while not self._lines.empty():
            self._lines.get()

    def wait_for(self, *starts, timeout_s=20.0):
        """The next unread line that begins with one of `starts`."""
        deadline_s = time.monotonic() + timeout_s
        try:
            while True:
                line = self._lines.get(timeout=max(deadline_s - time.monotonic(), 0))
                if line.startswith(starts):
                    return line
        except queue.Empty:
            raise Refusal(f"no status {starts} within {timeout_s:g} s; the recorder shows {self.current!r}") from None

    def _on_line(self, message):
        self.current = message.data
        self._lines.put(message.data)
