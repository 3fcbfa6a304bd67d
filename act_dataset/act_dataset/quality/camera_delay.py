"""The delay between a camera's pictures and the feedback of the arm that carries it. It needs no calibration.

For a few seconds, the flow in each cell of the picture is nearly a linear function of the arm's velocity. So in each
window that function is fitted for every candidate delay, and the delay that leaves the least unexplained wins.
Each cell is judged by its own misfit, so a cell with something that moves by itself has little say.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from act_dataset.evaluation.tracking import Floats, interpolate

MAX_ERROR_MS = 10.0

_STEP_S = 0.01
_DELAY_STEPS = np.arange(-15, 51)
_DELAYS_MS = 1e3 * _STEP_S * _DELAY_STEPS
_STEPS_PER_ROW = 7  # of a fit
_SMOOTHING_S = 0.04  # a standard deviation, for pictures and arm alike
_SMOOTHING_REACH_S = 4 * _SMOOTHING_S
_WINDOW_LIMITS_S = 2.0, 3.0
_HOPS_PER_WINDOW = 3
_MIN_WINDOWS, _MAX_WINDOWS = 6, 200
_MIN_PICTURE_RATE_HZ = 10
_DIRECTIONS = 6  # in which a camera can move
_LEAST_MOTION_RAD = 0.01  # standard deviation in a window
_LEAST_FLOW = 0.15  # reduced pixels a second; less is noise
_SLOW_SHARE = 0.1  # of a window's fastest flow; anything slower is not trusted more
_LEAST_MISFIT = 0.002
_HALF_TRUST_MISFIT = 0.03  # a cell that fits no better at any delay counts half
_MAX_MISFIT = 0.1  # in the tenth of the cells that fit best


@dataclass(frozen=True)
class Estimate:
    ms: float | None = None
    error_ms: float | None = None
    """About two standard errors, where they are known."""
    unknown: str | None = None
    """Why `ms` is None."""


@dataclass(frozen=True, eq=False)
class Signal:
    times_s: Floats
    """Increasing."""
    values: Floats
    """A row for each time."""


def estimate_delay(picture: Signal, arm: Signal) -> Estimate:
    """How much later the picture moves than the arm. `picture` is ImageMotion's travel, and `arm` is in radians."""
    window_s = float(np.clip(np.ptp(picture.times_s) / 4, *_WINDOW_LIMITS_S))
    misfits = np.array([_misfits(start_s, window_s, picture, arm) for start_s in _starts_s(window_s, picture, arm)])
    if len(misfits) < _MIN_WINDOWS:
        return Estimate(unknown="too few pictures of a moving arm")
    trust = 1 / (1 + misfits.min(axis=1, keepdims=True) / _HALF_TRUST_MISFIT)
    costs = (trust * np.log(misfits + _LEAST_MISFIT)).mean(axis=2)
    best = int(costs.sum(axis=0).argmin())
    if np.quantile(misfits[:, best], 0.1) > _MAX_MISFIT:
        return Estimate(unknown="the picture does not move with the arm")
    if best in (0, len(_DELAYS_MS) - 1):
        return Estimate(unknown=f"no delay from {_DELAYS_MS[0]:.0f} to {_DELAYS_MS[-1]:.0f} ms fits")
    delay_ms = float(_best_delays_ms(costs.sum(axis=0, keepdims=True))[0])
    if (error_ms := _error_ms(costs, delay_ms)) > MAX_ERROR_MS:
        return Estimate(unknown=f"this motion leaves an error of {np.ceil(error_ms):.0f} ms, limit {MAX_ERROR_MS:g}")
    return Estimate(delay_ms, error_ms)


def _starts_s(window_s: float, picture: Signal, arm: Signal) -> Iterator[float]:
    """Of the windows in which the arm moves and pictures arrive.

    No window needs data from beyond the episode, at any delay. There picture and arm would both seem to stand still,
    from the same instant, and that would look like a delay of zero.
    """
    times_s = picture.times_s
    earliest_s = max(times_s[0], arm.times_s[0] + _DELAYS_MS[-1] / 1e3) + _SMOOTHING_REACH_S
    latest_s = min(times_s[-1], arm.times_s[-1] + _DELAYS_MS[0] / 1e3) - _SMOOTHING_REACH_S - window_s
    count = int(np.clip(np.ceil((latest_s - earliest_s) / window_s * _HOPS_PER_WINDOW) + 1, 0, _MAX_WINDOWS))
    for start_s in np.linspace(earliest_s, latest_s, count):
        first, end = np.searchsorted(times_s, (start_s, start_s + window_s))
        if end - first >= _MIN_PICTURE_RATE_HZ * window_s:
            spread = interpolate(times_s[first:end], arm.times_s, arm.values).var(axis=0).sum()
            if spread > _LEAST_MOTION_RAD**2:
                yield start_s


def _misfits(start_s: float, window_s: float, picture: Signal, arm: Signal) -> Floats:
    """(delays, cells): the share of each cell's flow that the arm's motion does not explain, in one window."""
    steps = np.arange(0, round(window_s / _STEP_S), _STEPS_PER_ROW)
    flow = _velocities(picture, start_s, steps)
    moves = _velocities(arm, start_s, steps - _DELAY_STEPS[:, None])
    moves = moves @ np.linalg.eigh(moves.transpose(0, 2, 1) @ moves)[1][..., -_DIRECTIONS:]
    # Flow grows as the camera nears an object. Without a term for that, it would look like a delay.
    main = moves[..., -1:]
    growing = main * (np.cumsum(main, axis=1) - main / 2)
    # The flow's error grows with its size, so the slow starts and ends of a move are its most exact parts.
    speeds = abs(flow).mean(axis=1, keepdims=True)
    weights = 1 / (speeds + _SLOW_SHARE * speeds.max() + _LEAST_FLOW)
    basis = np.linalg.qr(np.concatenate([moves, growing], axis=2) * weights)[0]
    explained = ((basis.transpose(0, 2, 1) @ (flow * weights)) ** 2).sum(axis=1)
    total = ((flow**2 + _LEAST_FLOW**2) * weights**2).sum(axis=0)
    misfits: Floats = 1 - (explained[:, ::2] + explained[:, 1::2]) / (total[::2] + total[1::2])
    return misfits


def _velocities(signal: Signal, start_s: float, steps: NDArray[np.int_]) -> Floats:
    """The smoothed rate of change of each column, at these steps after the start.

    Without the smoothing, noise would be least halfway between samples, and would pull the delay there.
    """
    reach = round(_SMOOTHING_REACH_S / _STEP_S)
    offsets_s = np.arange(-reach, reach + 1) * _STEP_S
    kernel = offsets_s * np.exp(-((offsets_s / _SMOOTHING_S) ** 2) / 2)
    grid_s = start_s + np.arange(steps.min() - reach, steps.max() + reach + 1) * _STEP_S
    around = sliding_window_view(interpolate(grid_s, signal.times_s, signal.values), len(kernel), axis=0)
    velocities: Floats = (around @ (kernel / (kernel @ offsets_s)))[steps - steps.min()]
    return velocities


def _best_delays_ms(costs: Floats) -> Floats:
    """For each row of costs, the lowest point of a parabola through the best three."""
    best = costs.argmin(axis=1).clip(1, len(_DELAYS_MS) - 2)
    before, at, after = (costs[np.arange(len(costs)), best + step] for step in (-1, 0, 1))
    steps = ((before - after) / np.maximum(2 * (before - 2 * at + after), 1e-12)).clip(-1, 1)
    delays_ms: Floats = _DELAYS_MS[best] + 1e3 * _STEP_S * steps
    return delays_ms


def _error_ms(costs: Floats, delay_ms: float) -> float:
    """By a bootstrap with random weights. Neighbouring windows overlap, so they share a weight."""
    blocks = np.add.reduceat(costs, np.arange(0, len(costs), 2))
    weights = np.random.default_rng(0).exponential(size=(200, len(blocks)))
    deviation_ms = np.sqrt(np.mean((_best_delays_ms(weights @ blocks) - delay_ms) ** 2))
    # Such weights give (n - 1) / (n + 1) of the variance of a mean of n blocks.
    return 2 * float(deviation_ms * np.sqrt((len(blocks) + 1) / (len(blocks) - 1)))
