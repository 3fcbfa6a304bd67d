"""Finding the episode files under some paths. Links are followed, and each file is found once."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from act_dataset.finding import Finding
from act_dataset.storage.names import EVALUATIONS_FOLDER, REJECTED_FOLDER

_IGNORED = (EVALUATIONS_FOLDER, "lost+found")


@dataclass(frozen=True, slots=True)
class FoundFile:
    path: Path
    given: Path
    """The path under which it was found."""
    in_rejected: bool
    """In a rejected/ folder, where the recorder or a person has put it."""
    is_link: bool

    @property
    def named(self) -> bool:
        """A person asked for this very file, or for the rejected/ that holds it."""
        return self.path == self.given or self.given.absolute().name == REJECTED_FOLDER


@dataclass
class Found:
    files: list[FoundFile] = field(default_factory=list)
    folders: set[Path] = field(default_factory=set)
    """The real path of each folder that was searched."""
    problems: list[tuple[Path, Finding]] = field(default_factory=list)
    notes: list[tuple[Path, Finding]] = field(default_factory=list)


def find(paths: Iterable[Path]) -> Found:
    """In natural order, a folder's rejected files last. Hidden names and evaluations/ are skipped."""
    found = Found()
    files: dict[Path, FoundFile] = {}
    for given in paths:
        if os.path.isdir(given):  # noqa: PTH112, as Path.is_dir raises on a folder that is closed to us
            problems = len(found.problems)
            below = sorted(_search(found, given, given, set(), False), key=lambda each: each[1].in_rejected)
            if not below and len(found.problems) == problems:
                found.problems.append((given, Finding("no_episodes", "no .hdf5 file here; check the path")))
        else:
            place = Path(os.path.realpath(given.parent)) / given.name
            below = [(place, _found_file(given, given, given.absolute().parent.name == REJECTED_FOLDER, place))]
        for place, file in below:
            files.setdefault(place, file)
    found.files = list(files.values())
    return found


def task_of(path: Path) -> Path:
    """The folder of an episode's task, which includes its rejected/."""
    return path.parent.parent if path.parent.name == REJECTED_FOLDER else path.parent


def _search(
    found: Found, folder: Path, given: Path, seen: set[Path], in_rejected: bool
) -> Iterator[tuple[Path, FoundFile]]:
    """Each file, after its path in its real folder."""
    if (real := Path(os.path.realpath(folder))) in seen:
        return
    seen.add(real)
    in_rejected = in_rejected or folder.name == REJECTED_FOLDER
    try:
        with os.scandir(folder) as listing:
            entries = [each for each in listing if each.name[0] != "." and each.name not in _IGNORED]
    except OSError as error:
        found.problems.append((folder, Finding("unreadable", f"{folder}: {error.strerror}")))
        return
    found.folders.add(real)
    for entry in sorted(entries, key=lambda entry: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), entry.name)):
        path = folder / entry.name
        if os.path.isdir(entry):  # noqa: PTH112
            # A link to a folder above would bring in everything beside this one.
            if not real.is_relative_to(os.path.realpath(entry)):
                yield from _search(found, path, given, seen, in_rejected)
        elif entry.name.lower().endswith(".hdf5"):
            yield (place := real / entry.name), _found_file(path, given, in_rejected, place)
        elif entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
            found.notes.append((path, Finding("broken_link", f"it leads to {path.readlink()}, which is not there")))


def _found_file(path: Path, given: Path, in_rejected: bool, place: Path) -> FoundFile:
    is_link = os.path.islink(place)  # noqa: PTH114
    real = Path(os.path.realpath(place)) if is_link else place
    return FoundFile(path, given, in_rejected or real.parent.name == REJECTED_FOLDER, is_link)
