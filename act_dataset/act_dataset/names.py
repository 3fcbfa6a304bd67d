"""How episode files are named and found."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

PARTIAL_SUFFIX = ".partial.hdf5"
REJECTED_FOLDER = "rejected"
EVALUATIONS_FOLDER = "evaluations"
COUNT_ATTRIBUTE = "total_frames"
"""In a file that begins with this attribute, it is set to the number of samples kept."""
RESERVE_ATTRIBUTE = "reserved_for_summary"
"""In an unfinished file, holds a place for the closing attributes. Put behind the trimmed frames
instead, they would keep the file from giving that space back."""


def episode_files(folder: Path) -> Iterator[Path]:
    """Every .hdf5 file below a folder, in natural order, leaving out rejected/, evaluations/ and whatever is hidden."""
    for entry in _entries(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from episode_files(Path(entry)) if entry.name != REJECTED_FOLDER else ()
        elif entry.name.lower().endswith(".hdf5"):
            yield Path(entry)


def rejected_files(folder: Path) -> Iterator[Path]:
    """The .hdf5 files in every rejected/ below a folder."""
    for entry in _entries(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from (episode_files if entry.name == REJECTED_FOLDER else rejected_files)(Path(entry))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        entries = [
            each for each in listing if each.name[0] != "." and each.name not in (EVALUATIONS_FOLDER, "lost+found")
        ]
    return sorted(entries, key=lambda entry: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), entry.name))
