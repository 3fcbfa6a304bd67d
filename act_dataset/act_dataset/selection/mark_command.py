"""`act-data mark`: change or show marks."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from act_dataset.finding import DataError
from act_dataset.selection.marking import update_marks
from act_dataset.selection.marks import Mark
from act_dataset.selection.options import EVERY_KIND
from act_dataset.selection.rule import Choice
from act_dataset.selection.select import Selection, select


def show_marks(paths: Sequence[Path]) -> Iterator[str]:
    selection = _select(paths)
    for choice in selection.choices:
        if choice.bad_mark:
            raise DataError(choice.bad_mark.reason, choice.bad_mark.detail)
        yield _describe(choice, choice.mark)
    yield from (f"note  {path}: {note}" for path, note in selection.notes)


def change_marks(paths: Sequence[Path], changes: Mapping[str, Any]) -> list[str]:
    """Apply `changes` to every episode, or raise DataError before changing any. Returns the lines to show.

    A folder stands for its saved and accepted episodes, of every kind and whatever their marks.
    """
    selection = _select(paths)
    chosen = [each for each in selection.choices if each.file.named or not (each.rejected or each.partial)]
    if not chosen:
        raise DataError("no_episodes", f"{paths[0]} holds no saved or accepted episode; name the files to mark")
    for choice in chosen if changes.get("accepted") else ():
        if obstacle := _why_not_acceptable(choice):
            raise DataError("not_acceptable", f"{choice.path} cannot be accepted: {obstacle}")
    identities = {each.path: each.content.identity for each in chosen}
    elsewhere = {file.path.parent for each in identities.values() for file in selection.marks.with_identity(each)}
    marks = update_marks(identities, changes, elsewhere)
    rest = (each for each in selection.choices if each.path not in marks)
    return [*(_describe(each, marks[each.path]) for each in chosen), *selection.remarks(rest)]


def _select(paths: Sequence[Path]) -> Selection:
    for path in paths:
        if not (path.is_dir() or (path.is_file() and path.suffix.lower() == ".hdf5")):
            raise DataError("no_episodes", f"{path} is no .hdf5 file, nor a folder that holds one; check the path")
    selection = select(paths, EVERY_KIND)
    selection.require_no_problem()
    return selection


def _describe(choice: Choice, mark: Mark) -> str:
    was_rejected = choice.content.rejection or choice.file.in_rejected
    words = ["accepted"] if mark.accepted else ["rejected"] if was_rejected else []
    words += ["excluded"] if mark.excluded else []
    words += [mark.outcome] if mark.outcome else []
    words += [f"prompt {mark.prompt!r}"] if mark.prompt else []
    return f"{choice.path}: {', '.join(words) or 'no mark'}"


def _why_not_acceptable(choice: Choice) -> str | None:
    content = choice.content
    if content.final_rejection:
        return content.final_rejection
    if flaws := content.failures(accepted=True):
        return f"it has a flaw that is not timing: {', '.join(map(str, flaws))}"
    return None if content.rejection or content.flaws or choice.file.in_rejected else "it is not rejected"
