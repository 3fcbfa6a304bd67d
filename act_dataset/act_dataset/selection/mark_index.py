"""Finding an episode's marks by its identity, whatever its file is called now."""

import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from act_dataset.finding import DataError, Finding
from act_dataset.selection.identity import identity_of
from act_dataset.selection.marks import MARK_SUFFIX, Mark, MarkFile, combine, mark_path, read_mark_file
from act_dataset.storage.names import REJECTED_FOLDER

# A hard link or a moved file has no path back to its mark, so the mark's folders are noted on the inode.
_FOLDERS_XATTR = "user.act.mark_folders"


class MarkIndex:
    """The marks in some folders and in their rejected/. Each folder is read once, and known by its real path."""

    def __init__(self) -> None:
        self.files: dict[Path, MarkFile] = {}
        self.damaged: dict[Path, Finding] = {}
        self._by_identity: defaultdict[str | None, dict[Path, None]] = defaultdict(dict)
        self._real: dict[Path, Path] = {}
        self._read: set[Path] = set()

    def places(self, episode: Path) -> list[Path]:
        """The episode's file in its real folder, and then, if that is a link, the file that it leads to."""
        here = self.real_folder(episode.parent) / episode.name
        return [here, Path(os.path.realpath(here))] if os.path.islink(here) else [here]  # noqa: PTH114

    def real_folder(self, folder: Path) -> Path:
        if folder not in self._real:
            self._real[folder] = Path(os.path.realpath(folder))
        return self._real[folder]

    def folders_of(self, episode: Path) -> list[Path]:
        """Where its marks may be."""
        return [*(place.parent for place in self.places(episode)), *_noted_folders(episode)]

    def read(self, folders: Iterable[Path]) -> None:
        for folder in folders:
            if folder not in self._read:
                task = task_folder(self.real_folder(folder))
                self._read_folder(task)
                self._read_folder(self.real_folder(task / REJECTED_FOLDER))
                self._read.add(folder)

    def put(self, stored: MarkFile) -> None:
        self.remove(stored.path)
        self.files[stored.path] = stored
        self._by_identity[stored.identity][stored.path] = None

    def remove(self, path: Path) -> None:
        self.damaged.pop(path, None)
        if stored := self.files.pop(path, None):
            del self._by_identity[stored.identity][path]

    def files_of(self, episode: Path, identity: str | None) -> list[MarkFile]:
        """Its own first. A mark of its name but of another identity is not one: numbers are reused."""
        named = (self.files.get(mark_path(place)) for place in self.places(episode))
        own = [each for each in named if each and (identity is None or each.identity in (None, identity))]
        return [*own, *(each for each in self.with_identity(identity) if each not in own)]

    def with_identity(self, identity: str | None) -> list[MarkFile]:
        return [self.files[path] for path in self._by_identity.get(identity, ())] if identity else []

    def damage_of(self, episode: Path) -> Finding | None:
        paths = map(mark_path, self.places(episode)) if self.damaged else ()
        return next((self.damaged[path] for path in paths if path in self.damaged), None)

    def mark_of(self, episode: Path, identity: str | None) -> Mark:
        """Raises DataError if its mark is damaged."""
        if damage := self.damage_of(episode):
            raise DataError(damage.reason, damage.detail)
        return combine([each.mark for each in self.files_of(episode, identity)])

    def _read_folder(self, folder: Path) -> None:
        if folder in self._read:
            return
        self._read.add(folder)
        try:
            names = sorted(name for name in os.listdir(folder) if name.endswith(MARK_SUFFIX) and name[0] != ".")  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise DataError("unreadable", f"the marks in {folder} cannot be listed: {error.strerror}") from None
        for name in names:
            try:
                if stored := read_mark_file(folder / name):
                    self.put(stored)
            except DataError as error:
                self.damaged[folder / name] = error.finding


def mark_of(episode: Path, *, identity: str | None = None) -> Mark:
    """One episode's mark. For many, use `select`, which reads each folder once and sees every copy."""
    index = MarkIndex()
    index.read(index.folders_of(episode))
    return index.mark_of(episode, identity or (identity_of(episode) if index.files else None))


def task_folder(folder: Path) -> Path:
    """A task's rejected/ is part of it."""
    return folder.parent if folder.name == REJECTED_FOLDER else folder


def note_mark_folders(episode: Path, folders: Iterable[Path]) -> None:
    """Does nothing on a disk without extended attributes, such as exFAT. The file's content is not touched."""
    with contextlib.suppress(OSError, AttributeError):
        if names := sorted({str(folder) for folder in folders}):
            os.setxattr(episode, _FOLDERS_XATTR, json.dumps([episode.stat().st_ino, names]).encode())
        else:
            os.removexattr(episode, _FOLDERS_XATTR)


def _noted_folders(episode: Path) -> list[Path]:
    try:
        inode, names = json.loads(os.getxattr(episode, _FOLDERS_XATTR))
        # Some programs copy the note with the file. A copy has marks of its own.
        return [Path(name) for name in names] if inode == episode.stat().st_ino else []
    except (OSError, AttributeError, ValueError, TypeError):
        return []
