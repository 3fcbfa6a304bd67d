"""Normalisation statistics that stay usable when a dimension hardly moves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from act_dataset.robots import Robot

_MIN_STD = {"rad": 0.01, "deg": 0.5, "mm": 1.0, "": 0.0}


@dataclass(frozen=True)
class Statistics:
    mean: NDArray[np.float32]
    std: NDArray[np.float32]
    q01: NDArray[np.float32]
    q99: NDArray[np.float32]


def statistics(robot: Robot, rows: NDArray[np.float32]) -> Statistics:
    """Of (N, D) states or actions.

    Trainers divide by the spread. For an axis that was held still that would magnify sensor noise to full scale, and
    for a gripper that is seldom closed it would be zero, so each spread has a floor.
    """
    grippers = list(robot.gripper_dims)
    min_std = np.array([_MIN_STD[unit] for unit in robot.units])
    min_std[grippers] = 0.1 * robot.gripper_open
    mean = rows.mean(axis=0, dtype=np.float64)
    std = np.maximum(rows.std(axis=0, dtype=np.float64), min_std)
    low, high = np.quantile(rows, [0.01, 0.99], axis=0)
    low[grippers] = np.minimum(low[grippers], 0)
    high[grippers] = np.maximum(high[grippers], robot.gripper_open)
    shortfall = np.maximum(2 * min_std - (high - low), 0) / 2
    return Statistics(*(values.astype(np.float32) for values in (mean, std, low - shortfall, high + shortfall)))
