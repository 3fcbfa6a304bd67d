"""One task's takes, counted and put in order."""

import dataclasses
import os
import pickle
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tqdm import tqdm

from act_dataset.finding import Finding
from act_dataset.quality.check_dataset import check_dataset
from act_dataset.review.episode import Checked, Take, read_take, short_name
from act_dataset.review.output import Output, by_day, by_operator
from act_dataset.review.steadiness import Steadiness, in_recorded_order, steadiness_of
from act_dataset.workers import in_parallel

_MAX_ROWS = 12
_BATCH = 10


@dataclass(frozen=True)
class Table:
    """Takes counted by one of their properties."""

    title: str
    heading: str
    counts: list[tuple[str, int]]
    tone: str


@dataclass(frozen=True)
class Task:
    folder: Path
    takes: list[Take]
    unreadable: list[tuple[str, Finding]]
    notes: tuple[Finding, ...]
    steadiness: Steadiness
    strays: Sequence[tuple[Path, Finding]]
    """Orphan or damaged marks with no episode, and broken links."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def labels(self) -> list[str]:
        measured = [take.verdict.figures for take in self.takes if take.verdict.figures]
        robots = sorted({figures.robot.name.upper() for figures in measured})
        return robots + sorted({"simulated" if figures.simulated else "real" for figures in measured})

    @property
    def recorded(self) -> list[Take]:
        """Each episode once."""
        return [take for take in self.takes if not take.is_copy]

    @property
    def saved(self) -> list[Take]:
        return [take for take in self.recorded if not take.rejection]

    @property
    def left_out(self) -> list[tuple[str, int]]:
        return _tally(take.left_out.reason for take in self.takes if take.left_out)

    @property
    def used(self) -> list[Take]:
        return [take for take in self.takes if take.wanted and not take.failures]

    @property
    def flagged(self) -> list[Take]:
        return sorted(self._toned("warn"), key=lambda take: (not take.outlier, not take.failures))

    @property
    def groups(self) -> list[tuple[str, list[Take]]]:
        rest = (("Ready", "good"), ("Left out", "off"), ("Rejected", "bad"))
        return [("To look at", self.flagged), *((title, self._toned(tone)) for title, tone in rest)]

    @property
    def tables(self) -> list[Table]:
        reasons = (take.rejection.reason for take in self.recorded if take.rejection)
        marks = (label for take in self.takes for label, _ in take.mark_tags)
        return [
            Table("Reasons for rejection", "Reason", _tally(reasons), "bad"),
            Table("Prompts to train on", "Prompt", _tally(take.prompt or "(none)" for take in self.used), "good"),
            Table("Left out of training", "Reason", self.left_out, "off"),
            Table("Marks", "Mark", _tally(marks), "off"),
        ]

    @property
    def outputs(self) -> list[tuple[str, list[Output]]]:
        return [("Operator", by_operator(self.recorded)), ("Day", by_day(self.recorded))]

    def _toned(self, tone: str) -> list[Take]:
        return [take for take in self.takes if take.tone == tone]


def read_task(
    folder: Path, files: Sequence[Checked], strays: Sequence[tuple[Path, Finding]], spool: IO[bytes], jobs: int
) -> Task:
    """Each take's pictures and first frames go to `spool`, so that only its figures stay in memory."""
    takes: list[Take] = []
    unreadable = []
    starts: list[tuple[int, int]] = []
    results = tqdm(
        in_parallel(read_take, files, jobs, _BATCH), total=len(files), unit="take", leave=False, disable=None
    )
    for (choice, _), result in zip(files, results, strict=True):
        if isinstance(result, Finding):
            unreadable.append((short_name(choice.path), result))
        else:
            take, html, start = result
            starts.append(_put(spool, pickle.dumps(start)))
            size, offset = _put(spool, html.encode())
            takes.append(dataclasses.replace(take, number=len(takes), pictures_at=offset, pictures_bytes=size))
    spool.flush()
    dataset = check_dataset(take.verdict for take in takes if take.wanted)
    compared = {verdict.path: verdict for verdict in dataset.verdicts}
    for index, take in enumerate(takes):
        if verdict := compared.get(take.verdict.path):
            takes[index] = dataclasses.replace(take, verdict=verdict, outlier=verdict.path in dataset.outliers)
    steadiness = steadiness_of(
        (take, pickle.loads(os.pread(spool.fileno(), *starts[take.number]))) for take in in_recorded_order(takes)
    )
    for number, change in steadiness.changes:
        verdict = takes[number].verdict
        verdict = dataclasses.replace(verdict, warnings=(*verdict.warnings, change))
        takes[number] = dataclasses.replace(takes[number], verdict=verdict)
    return Task(folder, takes, unreadable, dataset.warnings, steadiness, strays)


def _put(spool: IO[bytes], content: bytes) -> tuple[int, int]:
    """(size, offset)"""
    offset = spool.tell()
    return spool.write(content), offset


def _tally(labels: Iterable[str]) -> list[tuple[str, int]]:
    counts = Counter(labels).most_common()
    if len(counts) <= _MAX_ROWS:
        return counts
    rest = counts[_MAX_ROWS - 1 :]
    return [*counts[: _MAX_ROWS - 1], (f"({len(rest)} others)", sum(count for _, count in rest))]
