"""LeRobot's statistics, for one episode and, in fixed memory, for all of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
BINS = 2**16

Stats = dict[str, list[Any]]


def column_stats(values: NDArray[Any]) -> Stats:
    table = _as_table(values)
    figures = {"min": table.min(0), "max": table.max(0), "mean": table.mean(0), "std": table.std(0)}
    figures |= zip(QUANTILES, np.quantile(table, list(QUANTILES.values()), axis=0), strict=True)
    return {name: figure.tolist() for name, figure in figures.items()} | {"count": [len(table)]}


def image_stats(counts: NDArray[np.int64], frame_count: int) -> Stats:
    """From a histogram for each channel. Values are 0 to 1, in the shape (3, 1, 1)."""
    figures = _histogram_figures(counts, np.tile(np.linspace(0, 1, counts.shape[1]), (3, 1)))
    return {name: figure.reshape(3, 1, 1).tolist() for name, figure in figures.items()} | {"count": [frame_count]}


class ColumnTotal:
    """Statistics over all episodes. Give every episode to `widen`, then every one to `add`.

    Quantiles of the whole cannot be computed from those of its parts, so values are counted in bins. Each figure is
    right to 1/65,535 of the column's range.
    """

    def __init__(self, width: int) -> None:
        self._low, self._high = np.full(width, np.inf), np.full(width, -np.inf)
        self._counts = np.zeros((width, BINS), np.int64)

    def widen(self, values: NDArray[Any]) -> None:
        table = _as_table(values)
        self._low, self._high = np.minimum(self._low, table.min(0)), np.maximum(self._high, table.max(0))

    def add(self, values: NDArray[Any]) -> None:
        span = np.where(self._high > self._low, self._high - self._low, 1)
        bins = np.rint((_as_table(values) - self._low) / span * (BINS - 1)).astype(np.int64)
        np.add.at(self._counts, (np.arange(len(span)), bins), 1)

    def stats(self) -> Stats:
        levels = np.array([np.linspace(low, high, BINS) for low, high in zip(self._low, self._high, strict=True)])
        figures = _histogram_figures(self._counts, levels)
        return {name: figure.tolist() for name, figure in figures.items()} | {"count": [int(self._counts[0].sum())]}


def _histogram_figures(counts: NDArray[np.int64], levels: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    cumulative = counts.cumsum(1)
    total = int(cumulative[0, -1])

    def quantile(share: float) -> NDArray[np.float64]:
        rank, fraction = divmod(share * (total - 1), 1)
        below, above = (
            levels[np.arange(len(levels)), (cumulative > min(place, total - 1)).argmax(1)] for place in (rank, rank + 1)
        )
        return np.asarray(below + fraction * (above - below))

    mean = (counts * levels).sum(1) / total
    std = np.sqrt((counts * (levels - mean[:, None]) ** 2).sum(1) / total)
    figures = {"min": quantile(0), "max": quantile(1), "mean": mean, "std": std}
    return figures | {name: quantile(share) for name, share in QUANTILES.items()}


def _as_table(values: NDArray[Any]) -> NDArray[np.float64]:
    return values.reshape(len(values), -1).astype(np.float64)
