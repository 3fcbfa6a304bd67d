"""The moving average that limits jerk.

Each command is a weighted mean of the last few planned positions. The newest have the weight w each, and the oldest
has what is left of 1. The command's speed and acceleration are the same mean of the plan's, so they keep its limits.
The weights rise from 0 to w and fall to 0 again. So with the plan's acceleration within a, and a period T:

    jerk <= 2 w a / T

An average never overshoots and never amplifies noise. It delays the motion by about (1 / w - 1) / 2 cycles.
"""

import math

import numpy as np

from xr_rm_teleop.control.geometry import Array


class MovingAverage:
    def __init__(self, window_cycles: float) -> None:
        """`window_cycles` is 1 / w, and need not be a whole number."""
        window_cycles = max(round(window_cycles, 12), 1.0)
        ages = np.arange(math.ceil(window_cycles))
        self.weights: Array = np.minimum(window_cycles - ages, 1) / window_cycles  # newest first
        self._unsent = np.maximum(1 - (ages + 1) / window_cycles, 0)  # how much of each step is still to be sent

    def position(self, planned: Array, steps: Array) -> Array:
        """The mean, from the newest planned position and the steps that led to it. Exactly `planned` at rest."""
        mean: Array = planned - self._unsent @ steps
        return mean


def pushed(history: Array, newest: Array | float) -> Array:
    """`history`, which is newest first, one cycle later."""
    later = np.empty_like(history)
    later[0], later[1:] = newest, history[:-1]
    return later
