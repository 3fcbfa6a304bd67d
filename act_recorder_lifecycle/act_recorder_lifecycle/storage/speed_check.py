"""A test write. A disk that was too slow for one episode must pass it before the next."""

import os
import tempfile
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path

from act_dataset.finding import DataError

_TEST_S = 1.0  # the test writes as much data as an episode of this length
_SYNCS = 2  # and syncs as often as the writer would
_BLOCK_BYTES = 2**20


class SpeedCheck:
    """One test write at a time, on its own thread, which a stalled disk may block. Its system calls release the GIL."""

    def __init__(self, needed_bytes_per_s: float) -> None:
        self._needed = needed_bytes_per_s
        self._blocks_per_sync = max(round(needed_bytes_per_s * _TEST_S / _SYNCS / _BLOCK_BYTES), 1)
        self._bytes = self._blocks_per_sync * _SYNCS * _BLOCK_BYTES
        self._test: Future[float] | None = None

    def require(self, folder: Path) -> None:
        """Raises DataError unless the folder's disk is fast enough. Waits only as long as such a disk would take."""
        allowed_s = self._bytes / self._needed
        if self._test is None:
            self._test = Future()
            threading.Thread(target=self._write, args=(folder, self._test), name="speed-check", daemon=True).start()
            wait([self._test], allowed_s)
        if self._test.done():
            test, self._test = self._test, None
            try:
                took_s = test.result()
            except OSError as error:
                raise DataError("write_failed", f"{folder}: {error.strerror}; check the disk") from None
            if took_s <= allowed_s:
                return
            measured = f"writes {self._bytes / took_s // 1e5 / 10:g} MB/s"
        else:
            measured = f"takes over {allowed_s:.1f} s to write {self._bytes / 1e6:.0f} MB"
        raise DataError(
            "write_backlog", f"{folder} {measured}, need {self._needed / 1e6:.0f} MB/s; use a faster or idle disk"
        )

    def _write(self, folder: Path, took_s: Future[float]) -> None:
        block = os.urandom(_BLOCK_BYTES)  # zeros would make a disk that compresses look faster
        began_s = time.monotonic()
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                for _ in range(_SYNCS):
                    for _ in range(self._blocks_per_sync):
                        file.write(block)
                    file.flush()
                    os.fdatasync(file.fileno())
                ended_s = time.monotonic()
        except OSError as error:
            took_s.set_exception(error)
        else:
            took_s.set_result(ended_s - began_s)
