"""Disk calls with a deadline. A frozen disk can block any system call, so no thread of the node makes one."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

from act_dataset.finding import DataError

T = TypeVar("T")

_EARLIER_CALL_WAIT_S = 0.5


class DiskStalled(DataError):
    def __init__(self, place: Path, limit_s: float) -> None:
        super().__init__("write_backlog", f"the disk of {place} did not answer within {limit_s:g} s; check the disk")


class DiskWorker:
    """Runs one call at a time, so a frozen disk blocks one thread however often it is tried. Not thread-safe."""

    def __init__(self) -> None:
        self._finished: Future[None] = Future()
        self._finished.set_result(None)

    @property
    def busy(self) -> bool:
        """Whether a call that missed its deadline is still running."""
        return not self._finished.done()

    def run(self, call: Callable[[], T], place: Path, limit_s: float, undo: Callable[[T], Any] | None = None) -> T:
        """Returns or raises what `call` does, or raises DiskStalled. A result that comes too late goes to `undo`."""
        deadline_s = time.monotonic() + limit_s
        if wait([self._finished], min(limit_s, _EARLIER_CALL_WAIT_S)).not_done:
            raise DiskStalled(place, limit_s)
        result: Future[T] = Future()
        finished: Future[None] = Future()

        def work() -> None:
            try:
                value = call()
            except Exception as error:
                if result.set_running_or_notify_cancel():
                    result.set_exception(error)
            else:
                if result.set_running_or_notify_cancel():
                    result.set_result(value)
                elif undo:
                    undo(value)
            finally:
                finished.set_result(None)

        self._finished = finished
        threading.Thread(target=work, name="recorder-disk", daemon=True).start()
        wait([finished], deadline_s - time.monotonic())
        if result.cancel():
            raise DiskStalled(place, limit_s)
        return result.result()

    def when_idle(self, callback: Callable[[], None]) -> None:
        """Call back once the running call has ended, or now."""
        self._finished.add_done_callback(lambda _finished: callback())
