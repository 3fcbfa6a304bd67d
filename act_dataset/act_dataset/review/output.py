"""Yield and duration, by operator and by day."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from act_dataset.review.episode import ReviewedEpisode

_UNKNOWN = "(not recorded)"


@dataclass(frozen=True)
class Output:
    label: str
    saved: int
    rejected: int
    median_s: float
    """Of the saved episodes, since a rejected one is cut short."""
    recorded_s: float
    """Of all."""

    @property
    def saved_share(self) -> float:
        return self.saved / (self.saved + self.rejected)


def by_operator(episodes: Sequence[ReviewedEpisode]) -> list[Output]:
    return _outputs((episode.operator, episode) for episode in episodes)


def by_day(episodes: Sequence[ReviewedEpisode]) -> list[Output]:
    return _outputs((episode.started.date().isoformat() if episode.started else "", episode) for episode in episodes)


def _outputs(labelled: Iterable[tuple[str, ReviewedEpisode]]) -> list[Output]:
    """Labels that differ only in case are one. Empty if no episode has a label."""
    groups: dict[str, tuple[str, list[ReviewedEpisode]]] = {}
    for label, episode in labelled:
        groups.setdefault(label.casefold(), (label or _UNKNOWN, []))[1].append(episode)
    return [_output(*groups[key]) for key in sorted(groups, key=lambda key: (not key, key))] if any(groups) else []


def _output(label: str, episodes: Sequence[ReviewedEpisode]) -> Output:
    saved_s = [episode.duration_s for episode in episodes if not episode.rejection]
    recorded_s = sum(episode.duration_s for episode in episodes)
    return Output(label, len(saved_s), len(episodes) - len(saved_s), statistics.median(saved_s or [0]), recorded_s)
