"""Messages for the person at the rig, from threads that must not wait for a terminal."""

import contextlib
import os
import queue
import sys
import threading
from collections.abc import Callable

Say = Callable[[str], None]


class Notices:
    """Written by a thread of their own, and dropped if nobody reads them.

    ROS's logger is not used: on a full pipe it blocks its caller, and with it whoever needs the interpreter next.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._lines: queue.Queue[str | None] = queue.Queue(maxsize=64)
        self._thread = threading.Thread(target=self._write, name="notices", daemon=True)
        self._thread.start()

    def say(self, text: str | None) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(text)

    def close(self) -> None:
        self.say(None)
        self._thread.join(timeout=0.5)

    def _write(self) -> None:
        while (text := self._lines.get()) is not None:
            with contextlib.suppress(OSError):
                os.write(sys.stderr.fileno(), f"[{self._name}] {text}\n".encode())


class Throttle:
    """Lets one event through in each interval, and counts them all."""

    def __init__(self, interval_s: float = 2.0) -> None:
        self.count = 0
        self._interval_ns, self._next_ns = int(interval_s * 1e9), 0

    def allows(self, now_ns: int) -> bool:
        self.count += 1
        if now_ns < self._next_ns:
            return False
        self._next_ns = now_ns + self._interval_ns
        return True
