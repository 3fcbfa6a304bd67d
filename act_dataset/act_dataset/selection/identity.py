"""An episode's identity is a digest of its motion, so it is the same for every copy, link and name."""

from pathlib import Path

from act_dataset.finding import DataError
from act_dataset.reader import open_episode

IDENTITY_LETTERS = 16
"""The length of `Episode.motion_digest`. Exports by version 0.1 hold more letters of the same digest."""


def identity_of(path: Path) -> str | None:
    """None for a file that cannot be read."""
    try:
        with open_episode(path, allow_partial=True) as episode:
            return episode.motion_digest
    except DataError:
        return None
