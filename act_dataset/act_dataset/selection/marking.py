"""Changing marks. Each change is read, made and written under a lock, so that no writer's change is lost."""

import dataclasses
import fcntl
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from act_dataset.finding import DataError
from act_dataset.selection.identity import identity_of
from act_dataset.selection.mark_index import MarkIndex, note_mark_folders, task_folder
from act_dataset.selection.marks import MARK_SUFFIX, Mark, MarkFile, mark_path, write_mark_file

LOCK_TIMEOUT_S = 30.0
# The recorder holds the lock of the folder itself, and HDF5 that of an open episode.
_LOCK_NAME = ".marks.lock"
_POLL_S = 0.01


def update_mark(episode: Path, **changes: Any) -> Mark:
    """Change some fields of an episode's mark and keep the others. Returns the new mark."""
    return update_marks({episode: identity_of(episode)}, changes)[episode]


def write_mark(episode: Path, mark: Mark, *, content: Path | None = None) -> None:
    """Replace the whole mark. `content` is the finished file, if it has yet to be renamed to `episode`."""
    update_marks({episode: identity_of(content or episode)}, vars(mark))
    if content and mark != Mark():
        note_mark_folders(content, [episode.parent.resolve()])


def update_marks(
    identities: Mapping[Path, str | None], changes: Mapping[str, Any], folders: Iterable[Path] = ()
) -> dict[Path, Mark]:
    """Change the marks of these episodes, also any in `folders`. A bad value or a damaged mark changes none."""
    index = MarkIndex()
    searched = {*folders, *(folder for episode in identities for folder in index.folders_of(episode))}
    with ExitStack() as locks:
        # In one order, so that two writers never wait for each other.
        for folder in sorted({task_folder(index.real_folder(folder)) for folder in searched}):
            if os.access(folder, os.W_OK):
                locks.enter_context(_locked(folder))
        index.read(searched)
        marks = {episode: _changed(index, episode, identity, changes) for episode, identity in identities.items()}
        for episode, mark in marks.items():
            try:
                _store(index, episode, identities[episode], mark)
            except OSError as error:
                detail = f"{episode} cannot be marked ({error.strerror}); check {error.filename or 'its folder'}"
                raise DataError("write_failed", detail) from None
    return marks


def _changed(index: MarkIndex, episode: Path, identity: str | None, changes: Mapping[str, Any]) -> Mark:
    # A mark that is wholly replaced is not read, so that clearing also removes a damaged one.
    earlier = Mark() if len(changes) == len(dataclasses.fields(Mark)) else index.mark_of(episode, identity)
    try:
        mark = dataclasses.replace(earlier, **changes)
        (mark.prompt or "").encode()
    except ValueError as error:
        raise DataError("bad_mark", str(error)) from None
    return mark


def _store(index: MarkIndex, episode: Path, identity: str | None, mark: Mark) -> None:
    """Write the mark beside the real file, and bring the episode's other marks into line with it."""
    places, earlier = index.places(episode), index.files_of(episode, identity)
    home = mark_path(places[-1] if os.access(places[-1].parent, os.W_OK) else places[0])
    identity = identity or next((each.identity for each in earlier), None)
    if (other := index.files.get(home)) and other not in earlier:
        # The mark of an episode that had this name. That episode may still exist, renamed or in an export.
        aside = home.with_name(f"{home.name.removesuffix(MARK_SUFFIX)}.{other.identity}{MARK_SUFFIX}")
        home.replace(aside)
        index.put(dataclasses.replace(other, path=aside))
    marks = {home: mark}
    marks |= {path: Mark() for path in map(mark_path, places) if path in index.damaged and path != home}
    for each in earlier:
        beside_a_file = each.path.with_name(each.path.name.removesuffix(MARK_SUFFIX) + ".hdf5").exists()
        marks.setdefault(each.path, mark if beside_a_file else Mark())
    for path, value in marks.items():
        stored = MarkFile(path, value, identity)
        if stored != index.files.get(path):
            write_mark_file(stored)
        index.remove(path)
        if value != Mark():
            index.put(stored)
    note_mark_folders(episode, (path.parent for path, value in marks.items() if value != Mark()))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock's file is removed on release, so a lock counts only if its file still has the name."""
    path, deadline_s = folder / _LOCK_NAME, time.monotonic() + LOCK_TIMEOUT_S
    while time.monotonic() < deadline_s:
        with path.open("a") as lock:
            held = False
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = os.path.samestat(os.fstat(lock.fileno()), path.stat())
            if held:
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return
        time.sleep(_POLL_S)
    raise DataError("busy", f"another program has been marking {folder} for {LOCK_TIMEOUT_S:g} s; try again")
