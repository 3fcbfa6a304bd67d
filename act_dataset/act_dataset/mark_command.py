"""`act-data mark`: change or show marks."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from act_dataset.finding import DataError
from act_dataset.marks import Mark, is_rejected, mark_of, write_mark
from act_dataset.names import REJECTED_FOLDER, episode_files, rejected_files
from act_dataset.quality import TIMING_REASONS
from act_dataset.quality_files import rules_of
from act_dataset.reader import open_episode


def mark_takes(paths: Sequence[Path], changes: Mapping[str, Any]) -> dict[Path, Mark]:
    """Apply `changes` to every take, or raise DataError before changing any. A folder stands for its saved takes."""
    marks = {}
    for path in (file for given in paths for file in _takes(given, also_rejected=not changes)):
        # A mark that is wholly replaced is not read, so that --clear also removes a damaged one.
        earlier = Mark() if len(changes) == len(dataclasses.fields(Mark)) else mark_of(path)
        try:
            marks[path] = dataclasses.replace(earlier, **changes)
            (marks[path].prompt or "").encode()
        except ValueError as error:
            raise DataError("bad_mark", str(error)) from None
        if changes.get("accepted"):
            _require_acceptable(path)
    for path, mark in marks.items() if changes else ():
        try:
            write_mark(path, mark)
        except OSError as error:
            raise DataError("write_failed", f"{path} cannot be marked ({error.strerror}); check its folder") from None
    return marks


def describe(path: Path, mark: Mark) -> str:
    words = ["accepted" if mark.accepted else "rejected"] if is_rejected(path) else []
    words += ["excluded"] if mark.excluded else []
    words += [mark.outcome] if mark.outcome else []
    words += [f"prompt {mark.prompt!r}"] if mark.prompt else []
    return f"{path}: {', '.join(words) or 'no mark'}"


def _takes(path: Path, *, also_rejected: bool) -> list[Path]:
    if path.is_dir():
        takes = [*episode_files(path), *(rejected_files(path) if also_rejected else ())]
    else:
        takes = [path] if path.is_file() and path.suffix.lower() == ".hdf5" else []
    if not takes:
        raise DataError("no_episodes", f"{path} is no .hdf5 file, nor a folder that holds one; check the path")
    return takes


def _require_acceptable(path: Path) -> None:
    try:
        with open_episode(path) as episode:
            attributes = episode.attributes
            if attributes.get("episode_status") != "rejected" or not is_rejected(path):
                raise DataError("not_acceptable", f"it is not a take in {REJECTED_FOLDER}/")
            if not attributes.get("complete"):
                raise DataError("not_acceptable", f"it was cut short by {attributes['reject_reason']}")
            if not (rules := rules_of(episode)):
                raise DataError("not_acceptable", "another recorder made it, so its flaws cannot be judged")
            reasons = {attributes["reject_reason"], *(each.reason for each in rules.findings(episode))}
            if others := reasons - TIMING_REASONS:
                raise DataError("not_acceptable", f"it has a flaw that is not timing: {', '.join(sorted(others))}")
    except DataError as error:
        raise DataError(error.finding.reason, f"{path} cannot be accepted: {error}") from None
