"""A task's folder: its lock, its numbering, and the final names of its episodes."""

import contextlib
import fcntl
import itertools
import os
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from act_dataset.finding import DataError, Finding
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark
from act_dataset.storage import disk
from act_dataset.storage.names import PARTIAL_SUFFIX, REJECTED_FOLDER
from act_dataset.storage.salvage import HDF5_ERRORS, open_hdf5, salvage

_SAVED = re.compile(r"episode_([0-9]+)\.hdf5", re.IGNORECASE)  # on exFAT, any case takes the name
_IN_PROGRESS = re.compile(r"episode_([0-9]+)" + re.escape(PARTIAL_SUFFIX))
_CRASH = Finding("crash_recovered", "the recorder ended while this episode was open")


class TaskFolder:
    """Holds the folder's lock from construction to `close`. The data root must exist."""

    def __init__(self, path: Path) -> None:
        try:
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                disk.sync_folder(path.parent)
            self.path = disk.as_stored(path)
            self._lock: int | None = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise DataError("storage_gone", f"{path} cannot be opened ({error.strerror}); check its disk") from None
        self._identity = os.fstat(self._lock)
        try:
            # The lock is on the folder itself, so there is no lock file to delete or to outlive a crash.
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise DataError("folder_locked", f"another recorder holds {path}; stop it or change task_name") from None

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def require_usable(self) -> None:
        """The path must still lead to the folder that was locked, and be writable."""
        try:
            present = os.path.samestat(self.path.stat(), self._identity)
        except OSError:
            present = False
        if not present:
            raise DataError("storage_gone", f"{self.path} is gone; mount its disk again")
        if not os.access(self.path, os.W_OK | os.X_OK):
            raise DataError("write_failed", f"{self.path} is not writable; check its permissions and its disk")

    def require_kind(self, simulated: bool) -> None:
        """Keep simulated and real episodes apart. No folder holds both, so one readable episode is enough to check."""
        others = (self.path.glob("*" + PARTIAL_SUFFIX), (self.path / REJECTED_FOLDER).glob("*.hdf5"))
        for path in itertools.chain(reversed(self.saved().values()), *others):
            with contextlib.suppress(*HDF5_ERRORS), open_hdf5(path) as file:
                if bool(file.attrs["sim"]) == simulated:
                    return
                held, rig = ("real", "simulated") if simulated else ("simulated", "real")
                raise DataError(
                    "mixed_folder",
                    f"{self.path} holds {held} episodes and this rig is {rig}; change task_name or data_root",
                )

    def saved(self) -> dict[int, Path]:
        """Saved episodes by number, in order."""
        return self._numbered(_SAVED)

    def next_number(self) -> int:
        return max(self.saved(), default=-1) + 1

    def partial_path(self, number: int) -> Path:
        return self.path / f"episode_{number}{PARTIAL_SUFFIX}"

    def publish(self, number: int, mark: Mark | None = None) -> Path:
        """Give a finished file its number."""
        target = self.path / f"episode_{number}.hdf5"
        try:
            _mark_and_rename(self.partial_path(number), target, mark)
        except FileExistsError:
            raise DataError("file_conflict", f"{target} appeared during the episode, and was left as it is") from None
        return target

    def reject(self, number: int, reason: str, source: Path | None = None, mark: Mark | None = None) -> Path:
        """Move a finished file to rejected/, which frees its number."""
        target = self.path / REJECTED_FOLDER / f"episode_{number}_{reason}_{_timestamp()}.hdf5"
        target.parent.mkdir(exist_ok=True)
        _mark_and_rename(source or self.partial_path(number), target, mark)
        return target

    def set_aside(self, number: int, finding: Finding) -> Path:
        """Reject an unfinished file if it can be read; else keep it, under a name with the time in it."""
        # Renamed first: if reading it should crash HDF5, the next start does not meet it again.
        kept = self.path / f"episode_{number}_{_timestamp()}{PARTIAL_SUFFIX}"
        disk.rename_new(self.partial_path(number), kept)
        reason = salvage(kept, finding)
        return self.reject(number, reason, kept) if reason else kept

    def recover(self) -> Iterator[Path]:
        """Set aside what a crash left behind, yielding where each file went."""
        for number, path in self._numbered(_IN_PROGRESS).items():
            if path == self.partial_path(number):
                yield self.set_aside(number, _CRASH)

    def _numbered(self, pattern: re.Pattern[str]) -> dict[int, Path]:
        matches = filter(None, map(pattern.fullmatch, os.listdir(self.path)))  # noqa: PTH208
        return {number: self.path / name for number, name in sorted((int(match[1]), match[0]) for match in matches)}


def _mark_and_rename(source: Path, target: Path, mark: Mark | None) -> None:
    """In this order, a crash leaves no named episode without its mark. The mark follows the file into recovery."""
    if mark:
        write_mark(target, mark, content=source)
    disk.rename_new(source, target)


def _timestamp() -> str:
    return datetime.now().strftime("%Y%m%dT%H%M%S%f")
