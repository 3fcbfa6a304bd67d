"""The recorder's locked task folder, from activation to deactivation. No method waits long for the disk."""

import contextlib
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import Any

from act_dataset.layouts.table import Layout
from act_dataset.storage.disk import GIB
from act_dataset.storage.names import REJECTED_FOLDER
from act_dataset.storage.store import TaskFolder
from act_dataset.storage.writer import EpisodeWriter, Outcome
from act_recorder_lifecycle.episode.preflight import require_storage
from act_recorder_lifecycle.settings import RecorderSettings
from act_recorder_lifecycle.storage.disk_worker import DiskStalled, DiskWorker

OPEN_WAIT_S = 3.0
"""For locking a folder, which includes recovering a crash's leftover."""
_BEGIN_WAIT_S = 1.0
_CHECK_WAIT_S = 0.2


class Storage:
    """Locks the folder and recovers what a crash left in it, or raises DataError."""

    def __init__(
        self, settings: RecorderSettings, simulated: bool, warn: Callable[[str], None], worker: DiskWorker
    ) -> None:
        self._settings = settings
        self._worker = worker
        self._last_outcome: Future[Outcome] | None = None
        self.released = threading.Event()
        self._folder = worker.run(
            lambda: self._open_folder(simulated, warn), settings.task_folder, OPEN_WAIT_S, undo=TaskFolder.close
        )

    def check(self) -> None:
        """Raises DataError if the folder is gone or has no room. A disk that does not answer shows at the next B."""
        if not self._worker.busy:
            with contextlib.suppress(DiskStalled):
                self._worker.run(self._require_ready, self._folder.path, _CHECK_WAIT_S)

    def begin(self, layout: Layout, attributes: Mapping[str, Any]) -> EpisodeWriter:
        """Raises DiskStalled unless the last episode is finished and the new file made in time."""
        return self._worker.run(
            lambda: self._make_writer(layout, attributes), self._folder.path, _BEGIN_WAIT_S, undo=EpisodeWriter.discard
        )

    def count_saved(self, size_bytes: int) -> None:
        self.saved_count += 1
        self._saved_bytes += size_bytes

    def episodes_left(self, longest_episode_bytes: float) -> int:
        """How many more episodes fit, at this task's mean size. With none saved yet, at the largest size."""
        episode_bytes = self._saved_bytes / self.saved_count if self._saved_bytes else longest_episode_bytes
        return int(self._spare_bytes // episode_bytes) + 1

    def close(self, wait_s: float) -> None:
        """Release the lock once the writer has finished, so that no other recorder recovers a file in use."""
        self._worker.when_idle(self._release_after_writer)
        self.released.wait(wait_s)

    def _open_folder(self, simulated: bool, warn: Callable[[str], None]) -> TaskFolder:
        self._spare_bytes = require_storage(self._settings)
        folder = TaskFolder(self._settings.task_folder)
        try:
            folder.require_usable()
            folder.require_kind(simulated)
            for path in folder.recover():
                state = "recovered" if path.parent.name == REJECTED_FOLDER else "unreadable, and is kept"
                warn(f"an unfinished episode was {state} as {path}")
            saved = [path for path in folder.saved().values() if path.is_file()]
            self.saved_count = len(saved)
            self._saved_bytes = sum(path.stat().st_size for path in saved)
        except BaseException:
            folder.close()
            raise
        return folder

    def _require_ready(self) -> None:
        self._folder.require_usable()
        if not self._still_writing(0):  # a discarded episode is about to free its space
            self._spare_bytes = require_storage(self._settings)

    def _make_writer(self, layout: Layout, attributes: Mapping[str, Any]) -> EpisodeWriter:
        if self._still_writing(_BEGIN_WAIT_S):
            raise DiskStalled(self._folder.path, _BEGIN_WAIT_S)
        self._require_ready()
        self._folder.require_kind(attributes["sim"])
        writer = EpisodeWriter(
            self._folder,
            layout,
            attributes,
            max_backlog=max(round(self._settings.write_backlog_s * attributes["sample_rate_hz"]), 1),
            reserve_bytes=round(self._settings.reserve_gib * GIB),
        )
        self._last_outcome = writer.outcome
        return writer

    def _release_after_writer(self) -> None:
        release = threading.Thread(target=self._release, name="recorder-unlock", daemon=True)
        if self._last_outcome:
            self._last_outcome.add_done_callback(lambda _outcome: release.start())
        else:
            release.start()

    def _release(self) -> None:
        self._folder.close()
        self.released.set()

    def _still_writing(self, wait_s: float) -> bool:
        return self._last_outcome is not None and bool(wait([self._last_outcome], wait_s).not_done)
