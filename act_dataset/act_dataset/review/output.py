"""Yield and duration, by operator and by day."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from act_dataset.review.episode import Take

_UNKNOWN = "(not recorded)"


@dataclass(frozen=True)
class Output:
    label: str
    saved: int
    rejected: int
    median_s: float
    """Of the saved takes, since a rejected one is cut short."""
    recorded_s: float
    """Of all."""

    @property
    def saved_share(self) -> float:
        return self.saved / (self.saved + self.rejected)


def by_operator(takes: Sequence[Take]) -> list[Output]:
    return _outputs((take.operator, take) for take in takes)


def by_day(takes: Sequence[Take]) -> list[Output]:
    return _outputs((take.started.date().isoformat() if take.started else "", take) for take in takes)


def _outputs(labelled: Iterable[tuple[str, Take]]) -> list[Output]:
    """Labels that differ only in case are one. Empty if no take has a label."""
    groups: dict[str, tuple[str, list[Take]]] = {}
    for label, take in labelled:
        groups.setdefault(label.casefold(), (label or _UNKNOWN, []))[1].append(take)
    return [_output(*groups[key]) for key in sorted(groups, key=lambda key: (not key, key))] if any(groups) else []


def _output(label: str, takes: Sequence[Take]) -> Output:
    saved_s = [take.duration_s for take in takes if not take.rejection]
    recorded_s = sum(take.duration_s for take in takes)
    return Output(label, len(saved_s), len(takes) - len(saved_s), statistics.median(saved_s or [0]), recorded_s)
