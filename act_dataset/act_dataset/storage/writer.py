"""Writes one episode to disk, on a thread behind a bounded queue."""

import contextlib
import os
import queue
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from act_dataset.finding import DataError, Finding
from act_dataset.layouts.table import Image, Layout, Rows
from act_dataset.selection.marks import Mark
from act_dataset.storage import disk
from act_dataset.storage.episode_file import EpisodeFile
from act_dataset.storage.salvage import rejected_attributes
from act_dataset.storage.store import TaskFolder


@dataclass(frozen=True)
class Outcome:
    path: Path | None
    """Where the file now is. None if it was discarded, or its disk is gone."""
    finding: Finding | None = None
    """Why it was not saved."""


@dataclass(frozen=True)
class _End:
    count: int
    attributes: Mapping[str, Any]
    finding: Finding | None
    mark: Mark | None


class EpisodeWriter:
    """Makes the file at once; after that no method waits for the disk. End with `finish` or `discard`.

    Make it before the episode starts: building the datasets holds the GIL for some milliseconds.
    """

    def __init__(
        self, folder: TaskFolder, layout: Layout, attributes: Mapping[str, Any], *, max_backlog: int, reserve_bytes: int
    ) -> None:
        self.failure: Finding | None = None
        """Set when storage fails. Nothing more is written, and the episode cannot be saved."""
        self.outcome: Future[Outcome] = Future()
        self._folder = folder
        self.number = folder.next_number()
        self._path = folder.partial_path(self.number)
        self._max_backlog = max_backlog
        self._reserve_bytes = reserve_bytes
        self._file = EpisodeFile(self._path, layout, {**attributes, "episode_status": "recording"})
        self._file_is_sound = True
        self._discarding = False
        # One place more than the backlog, so that the end always fits.
        self._queue: queue.Queue[tuple[Rows, Sequence[Image]] | _End] = queue.Queue(max_backlog + 1)
        threading.Thread(target=self._run, name="episode-writer", daemon=True).start()

    def append(self, row: Rows, images: Sequence[Image]) -> None:
        """Queue a sample, by reference: the caller must not change it."""
        if self.failure:
            return
        if self._queue.qsize() < self._max_backlog:
            self._queue.put_nowait((row, images))
        else:
            self.failure = Finding(
                "write_backlog",
                f"{self._folder.path} is {self._max_backlog + 1} samples behind, limit {self._max_backlog}; "
                "use a faster or idle disk",
            )

    def finish(
        self, count: int, attributes: Mapping[str, Any], finding: Finding | None, mark: Mark | None = None
    ) -> None:
        """Keep the first `count` samples: as a saved episode, or with a finding as a rejected one.

        `mark` is on the disk before the file has its name.
        """
        self._queue.put_nowait(_End(count, attributes, finding, mark))

    def discard(self) -> None:
        self._discarding = True
        self.finish(0, {}, None)

    def _run(self) -> None:
        writing = True
        while not isinstance(item := self._queue.get(), _End):
            writing = writing and not self._discarding and self._write(*item)
        try:
            outcome = self._delete() if self._discarding else self._keep(item)
        except Exception as error:
            failure = self._fail(error)
            outcome = self._keep_what_was_synced(item.finding or failure)
        self.outcome.set_result(outcome)

    def _write(self, row: Rows, images: Sequence[Image]) -> bool:
        try:
            self._folder.require_usable()
            # HDF5 cannot close a file on a full disk, so stop while there is room to.
            disk.require_room(self._folder.path, disk.free_bytes(self._file.descriptor), self._reserve_bytes)
            self._file.append(row, images)
        except Exception as error:
            self._file_is_sound = isinstance(error, DataError)
            self._fail(error)
            return False
        return True

    def _delete(self) -> Outcome:
        self._file.abandon()
        self._path.unlink(missing_ok=True)
        return Outcome(None)

    def _keep(self, end: _End) -> Outcome:
        finding = end.finding or self.failure
        if finding and not self._file_is_sound:
            return self._keep_what_was_synced(finding)
        verdict: dict[str, Any] = {"episode_status": "saved", "interrupted": False}
        if finding:
            verdict = rejected_attributes(finding)
        if self._file.count < end.count:  # the disk failed before the last row that is kept
            verdict["complete"] = False
        self._file.close(end.count, {**end.attributes, **verdict})
        self._folder.require_usable()
        if finding:
            return Outcome(self._folder.reject(self.number, finding.reason, mark=end.mark), finding)
        return Outcome(self._folder.publish(self.number, end.mark))

    def _keep_what_was_synced(self, finding: Finding) -> Outcome:
        with contextlib.suppress(Exception):  # the storage has failed already, and `finding` says how
            self._file.abandon()
        with contextlib.suppress(DataError, OSError):
            self._folder.require_usable()
            return Outcome(self._folder.set_aside(self.number, finding), finding)
        return Outcome(None, finding)

    def _fail(self, error: Exception) -> Finding:
        if isinstance(error, DataError):
            finding = error.finding
        else:
            code = getattr(error, "errno", None)
            cause = os.strerror(code) if code else " ".join(str(error).split())
            finding = Finding("write_failed", f"{self._path}: {cause}; check the disk")
        self.failure = self.failure or finding
        return self.failure
