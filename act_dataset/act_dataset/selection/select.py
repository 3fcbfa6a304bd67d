"""Applying the rule to the files under some paths. Every command that reads episodes starts here."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from act_dataset.finding import DataError, Finding
from act_dataset.reader import Episode
from act_dataset.selection.content import Content, read_content
from act_dataset.selection.files import Found, find
from act_dataset.selection.mark_index import MarkIndex
from act_dataset.selection.marks import MarkFile, combine
from act_dataset.selection.options import DEMONSTRATIONS, Wanted
from act_dataset.selection.rule import Choice, apply_rule

_ORPHAN = Finding("orphan_mark", "its episode is not here; move it beside the episode, or delete it")


@dataclass(frozen=True)
class Selection:
    choices: list[Choice]
    """One for every file, in order."""
    problems: list[tuple[Path, Finding]]
    """Failures that are no episode's: a folder that is empty or closed, a damaged mark with no file."""
    notes: list[tuple[Path, Finding]]
    """Orphan marks and broken links."""
    marks: MarkIndex
    folders: set[Path]
    """The real path of each folder that was searched."""

    @property
    def used(self) -> list[Choice]:
        return [each for each in self.choices if each.trains]

    @property
    def failures(self) -> list[tuple[Path, Finding]]:
        return [*self.problems, *((each.path, each.failures[0]) for each in self.choices if each.failed)]

    def set_aside(self) -> list[tuple[Path, Finding]]:
        counts = Counter(each.path.parent for each in self.choices if each.set_aside)
        return [(path, Finding("not_saved", f"{count} rejected and not accepted")) for path, count in counts.items()]

    def remarks(self, among: Iterable[Choice] | None = None) -> Iterator[str]:
        """What was left out and why, a line each. A command that uses more than training does gives the rest."""
        files = self.choices if among is None else among
        skipped = [(each.path, each.left_out) for each in files if each.left_out and not each.set_aside]
        yield from (f"skip  {path}: {reason}" for path, reason in (*skipped, *self.set_aside()))
        yield from (f"note  {path}: {note}" for path, note in self.notes)

    def require_no_problem(self) -> None:
        for path, finding in self.problems:
            raise DataError(finding.reason, f"{path}: {finding.detail}")

    def require_sound(self) -> None:
        """Raise DataError for the first failure. An empty folder is not a failure here."""
        for path, finding in self.failures:
            if finding.reason != "no_episodes":
                remedy = "`act-data check` shows all that is wrong, and `act-data mark --exclude` leaves a file out"
                raise DataError(finding.reason, f"{path}: {finding}; {remedy}")


def select(
    paths: Iterable[Path], wanted: Wanted = DEMONSTRATIONS, visit: Callable[[Episode], object] | None = None
) -> Selection:
    """`visit` gets each file that opens, whether or not it will train."""
    found = find(paths)
    return select_from(found, [read_content(file.path, visit) for file in found.files], wanted)


def select_from(found: Found, contents: Sequence[Content], wanted: Wanted) -> Selection:
    """For a caller that has read the files itself."""
    index = MarkIndex()
    index.read(sorted(found.folders))
    for file in found.files:
        index.read(index.folders_of(file.path))
    files = list(zip(found.files, contents, strict=True))
    # The copies of an episode share their marks. A file with no identity has only its own.
    marks: dict[str | Path, dict[MarkFile, None]] = {}
    damage: dict[str | Path, Finding] = {}
    for file, content in files:
        episode = content.identity or file.path
        marks.setdefault(episode, {}).update(dict.fromkeys(index.files_of(file.path, content.identity)))
        if finding := index.damage_of(file.path):
            damage[episode] = finding
    choices = []
    for file, content in files:
        episode = content.identity or file.path
        own_first = [*index.files_of(file.path, content.identity), *marks[episode]]
        choices.append(Choice(file, content, combine([each.mark for each in own_first]), damage.get(episode)))

    claimed = {each.path for of_episode in marks.values() for each in of_episode}
    orphans = [(path, _ORPHAN) for path in index.files if path not in claimed and path.parent in found.folders]
    # It may be the exclusion of a renamed episode.
    reported = {index.damage_of(file.path) for file in found.files}
    damaged = [
        (path, each) for path, each in index.damaged.items() if each not in reported and path.parent in found.folders
    ]
    return Selection(
        apply_rule(choices, wanted), [*found.problems, *damaged], [*found.notes, *orphans], index, found.folders
    )
