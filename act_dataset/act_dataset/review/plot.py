"""Curves as SVG path data of bounded length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 240, 100
_BUCKETS = 60


@dataclass(frozen=True)
class Plot:
    title: str
    low: float
    high: float
    """With `low`, the range of the curves. The scale may be wider."""
    paths: list[str]
    limit_y: int | None


def plot(
    title: str,
    across: NDArray[Any],
    curves: Sequence[NDArray[Any]],
    *,
    min_span: float = 0,
    from_zero: bool = False,
    limit: float | None = None,
) -> Plot:
    """Curves on one scale. `across` places each sample, from 0 to 1; `min_span` keeps noise from filling the plot."""
    low, high = _range(np.concatenate(curves))
    bottom, top = _range(np.array([low, high, 0 if from_zero else low, low if limit is None else limit]))
    middle, span = (bottom + top) / 2, max(top - bottom, min_span, 1e-9)

    def heights(curve: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(HEIGHT * (0.5 - (curve.astype(float) - middle) / span))

    paths = [_path(across * WIDTH, heights(curve)) for curve in curves]
    drawn = limit is not None and np.isfinite(limit)
    return Plot(title, low, high, paths, round(float(heights(np.array(limit)))) if drawn else None)


def _range(values: NDArray[Any]) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)


def _path(x: NDArray[Any], y: NDArray[Any]) -> str:
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    if not len(y):
        return ""
    kept = _extremes(y)
    points = np.column_stack([x[kept], y[kept]]).round().astype(int)
    moves = np.diff(points, axis=0).ravel().tolist() or [0, 0]
    return f"M{points[0, 0]} {points[0, 1]}l{' '.join(map(str, moves))}".replace(" -", "-")


def _extremes(values: NDArray[Any]) -> NDArray[np.intp]:
    """The ends, and each stretch's lowest and highest sample, so that a spike of one sample still shows."""
    size = math.ceil(len(values) / _BUCKETS)
    stretches = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    starts = np.arange(len(stretches)) * size
    return np.unique([0, *(starts + stretches.argmin(1)), *(starts + stretches.argmax(1)), len(values) - 1])
