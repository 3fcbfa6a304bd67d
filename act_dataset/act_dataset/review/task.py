"""One task's episodes, counted and put in order."""

import dataclasses
import os
import pickle
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from act_dataset.finding import Finding
from act_dataset.progress import progress_bar
from act_dataset.quality.check_dataset import check_dataset
from act_dataset.review.episode import Checked, ReviewedEpisode, review_episode, short_name
from act_dataset.review.output import Output, by_day, by_operator
from act_dataset.review.steadiness import Steadiness, in_recorded_order, steadiness_of
from act_dataset.workers import in_parallel

_MAX_ROWS = 12
_BATCH = 10


@dataclass(frozen=True)
class Table:
    """Episodes counted by one of their properties."""

    title: str
    heading: str
    counts: list[tuple[str, int]]
    tone: str


@dataclass(frozen=True)
class Task:
    folder: Path
    episodes: list[ReviewedEpisode]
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
        measured = [episode.verdict.figures for episode in self.episodes if episode.verdict.figures]
        robots = sorted({figures.robot.name.upper() for figures in measured})
        return robots + sorted({"simulated" if figures.simulated else "real" for figures in measured})

    @property
    def recorded(self) -> list[ReviewedEpisode]:
        """Each episode once."""
        return [episode for episode in self.episodes if not episode.is_copy]

    @property
    def saved(self) -> list[ReviewedEpisode]:
        return [episode for episode in self.recorded if not episode.rejection]

    @property
    def left_out(self) -> list[tuple[str, int]]:
        return _tally(episode.left_out.reason for episode in self.episodes if episode.left_out)

    @property
    def used(self) -> list[ReviewedEpisode]:
        return [episode for episode in self.episodes if episode.wanted and not episode.failures]

    @property
    def flagged(self) -> list[ReviewedEpisode]:
        return sorted(self._toned("warn"), key=lambda episode: (not episode.outlier, not episode.failures))

    @property
    def groups(self) -> list[tuple[str, list[ReviewedEpisode]]]:
        rest = (("Ready", "good"), ("Left out", "off"), ("Rejected", "bad"))
        return [("To look at", self.flagged), *((title, self._toned(tone)) for title, tone in rest)]

    @property
    def tables(self) -> list[Table]:
        reasons = (episode.rejection.reason for episode in self.recorded if episode.rejection)
        marks = (label for episode in self.episodes for label, _ in episode.mark_tags)
        return [
            Table("Reasons for rejection", "Reason", _tally(reasons), "bad"),
            Table("Prompts to train on", "Prompt", _tally(episode.prompt or "(none)" for episode in self.used), "good"),
            Table("Left out of training", "Reason", self.left_out, "off"),
            Table("Marks", "Mark", _tally(marks), "off"),
        ]

    @property
    def outputs(self) -> list[tuple[str, list[Output]]]:
        return [("Operator", by_operator(self.recorded)), ("Day", by_day(self.recorded))]

    def _toned(self, tone: str) -> list[ReviewedEpisode]:
        return [episode for episode in self.episodes if episode.tone == tone]


def read_task(
    folder: Path, files: Sequence[Checked], strays: Sequence[tuple[Path, Finding]], spool: IO[bytes], jobs: int
) -> Task:
    """Each episode's pictures and first frames go to `spool`, so that only its figures stay in memory."""
    episodes: list[ReviewedEpisode] = []
    unreadable = []
    starts: list[tuple[int, int]] = []
    results = progress_bar(in_parallel(review_episode, files, jobs, _BATCH), total=len(files), unit="episode")
    for (choice, _), result in zip(files, results, strict=True):
        if isinstance(result, Finding):
            unreadable.append((short_name(choice.path), result))
        else:
            episode, html, start = result
            starts.append(_put(spool, pickle.dumps(start)))
            size, offset = _put(spool, html.encode())
            episodes.append(dataclasses.replace(episode, number=len(episodes), pictures_at=offset, pictures_bytes=size))
    spool.flush()
    dataset = check_dataset(episode.verdict for episode in episodes if episode.wanted)
    compared = {verdict.path: verdict for verdict in dataset.verdicts}
    for index, episode in enumerate(episodes):
        if verdict := compared.get(episode.verdict.path):
            episodes[index] = dataclasses.replace(episode, verdict=verdict, outlier=verdict.path in dataset.outliers)
    steadiness = steadiness_of(
        (episode, pickle.loads(os.pread(spool.fileno(), *starts[episode.number])))
        for episode in in_recorded_order(episodes)
    )
    for number, change in steadiness.changes:
        verdict = episodes[number].verdict
        verdict = dataclasses.replace(verdict, warnings=(*verdict.warnings, change))
        episodes[number] = dataclasses.replace(episodes[number], verdict=verdict)
    return Task(folder, episodes, unreadable, dataset.warnings, steadiness, strays)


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
