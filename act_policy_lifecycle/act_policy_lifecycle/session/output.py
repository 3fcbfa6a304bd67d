"""The output of a command that moves the arm. A reader that stalls or exits never blocks it."""

import contextlib
import io
import os
import queue
import select
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any

_OUTPUTS = (1, 2)
_MAX_WRITES = 100_000
_DRAIN_S = 5.0


def hung_up(descriptors: Iterable[int]) -> list[int]:
    """Those whose terminal has closed, or whose pipe has lost its other end."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, 0)  # these two events are always reported
    return [descriptor for descriptor, events in poll.poll(0) if events & (select.POLLHUP | select.POLLERR)]


def output_closed() -> bool:
    return bool(hung_up(_OUTPUTS))


@contextlib.contextmanager
def queued_stdout() -> Iterator[None]:
    """Inside, `print` neither waits nor fails, so a stopped run is still saved and no move starts late."""
    pipe = _QueuedPipe(sys.stdout.fileno())
    text = io.TextIOWrapper(pipe, sys.stdout.encoding, sys.stdout.errors, write_through=True)
    sys.stdout.flush()
    try:
        with contextlib.redirect_stdout(text):
            yield
    finally:
        pipe.drain()
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            for descriptor in hung_up(_OUTPUTS):  # for the command's last lines
                os.dup2(nowhere.fileno(), descriptor)


class _QueuedPipe(io.BytesIO):
    """A thread does the writing. What the queue or the descriptor cannot take is dropped."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._queue: queue.Queue[bytes | None] = queue.Queue(_MAX_WRITES)
        self._thread = threading.Thread(target=self._copy, name="stdout", daemon=True)
        self._thread.start()

    def write(self, data: Any) -> int:
        self._put(bytes(data))
        return len(data)

    def drain(self) -> None:
        self._put(None)
        self._thread.join(_DRAIN_S)

    def _put(self, data: bytes | None) -> None:
        with contextlib.suppress(queue.Full):
            self._queue.put_nowait(data)

    def _copy(self) -> None:
        while (data := self._queue.get()) is not None:
            with contextlib.suppress(OSError):
                while data:
                    data = data[os.write(self._descriptor, data) :]
