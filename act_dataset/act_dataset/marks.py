"""Marks, and the episodes that they leave for training."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from act_dataset.names import PARTIAL_SUFFIX, REJECTED_FOLDER, episode_files, rejected_files
from act_dataset.reader import Episode
from act_dataset.selection.mark_index import mark_of
from act_dataset.selection.marking import update_mark, write_mark
from act_dataset.selection.marks import MAX_PROMPT_LETTERS, Mark, mark_path

__all__ = ["MAX_PROMPT_LETTERS", "Mark", "mark_of", "mark_path", "update_mark", "write_mark"]


def prompt_of(episode: Episode) -> str | None:
    return mark_of(episode.path).prompt or episode.prompt


def is_rejected(path: Path) -> bool:
    return path.absolute().parent.name == REJECTED_FOLDER


def selected(paths: Iterable[Path], *, include_failures: bool = False) -> list[Path]:
    """The takes to train on, each once: saved or accepted, and neither excluded nor marked as a failure."""
    chosen: dict[str, Path] = {}
    for path in (file for given in paths for file in (_candidates(given) if given.is_dir() else [given])):
        mark = mark_of(path)
        wanted = not mark.excluded and (include_failures or mark.outcome != "failure")
        if wanted and (mark.accepted or not is_rejected(path)):
            chosen.setdefault(os.path.realpath(path), path)
    return list(chosen.values())


def _candidates(folder: Path) -> Iterator[Path]:
    yield from (path for path in episode_files(folder) if not path.name.endswith(PARTIAL_SUFFIX))
    yield from rejected_files(folder)
