"""How episode files are named and found."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

PARTIAL_SUFFIX = ".partial.hdf5"
REJECTED_FOLDER = "rejected"
EVALUATIONS_FOLDER = "evaluations"
RESERVE_ATTRIBUTE = "reserved_for_summary"
"""In an unfinished file, holds a place for the closing attributes. Put behind the trimmed frames
instead, they would keep the file from giving that space back."""


def episode_files(folder: Path) -> Iterator[Path]:
    """Every .hdf5 file below a folder, in natural order, leaving out rejected/, evaluations/ and whatever is hidden."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), entry.name))
    for entry in entries:
        if entry.name.startswith(".") or entry.name in (REJECTED_FOLDER, EVALUATIONS_FOLDER, "lost+found"):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from episode_files(Path(entry))
        elif entry.name.lower().endswith(".hdf5"):
            yield Path(entry)
