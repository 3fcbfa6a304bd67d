"""Two common filters, each in the place of teleop's. They read the same samples, with their times corrected."""

import math
from collections import deque

import numpy as np

from xr_rm_teleop.control.geometry import Pose, from_quaternion, to_quaternion

WINDOW_S = 0.12


class _Filter:
    def __init__(self, start, period_s):
        self._period_s, self._times_s = period_s, deque([start.time_s], 64)
        self._row = np.array([*start.pose.position, *to_quaternion(start.pose.rotation)])
        self._rows = deque([self._row], 64)

    def step(self, targets, now_s, **_):
        for target in targets:
            quaternion = np.array(to_quaternion(target.pose.rotation))
            self._rows.append(np.array([*target.pose.position, *quaternion * np.sign(quaternion @ self._row[3:])]))
            self._times_s.append(target.time_s)
        self._row = self._filtered(now_s)
        return Pose(self._row[:3], from_quaternion(self._row[3:]))


class OneEuro(_Filter):
    """Casiez, Roussel and Vogel, CHI 2012, run in every cycle. `beta` is in Hz for each m/s or rad/s."""

    def __init__(self, start, period_s, *, time_constant_s, beta):
        super().__init__(start, period_s)
        self._min_cutoff_hz, self._beta = 1 / (math.tau * time_constant_s), beta
        self._velocity = np.zeros(7)

    def _filtered(self, _now_s):
        change = self._rows[-1] - self._row
        self._velocity += self._alpha(1.0) * (change / self._period_s - self._velocity)
        speeds = np.repeat([np.linalg.norm(self._velocity[:3]), 2 * np.linalg.norm(self._velocity[3:])], [3, 4])
        return self._row + self._alpha(self._min_cutoff_hz + self._beta * speeds) * change

    def _alpha(self, cutoff_hz):
        return 1 / (1 + 1 / (math.tau * cutoff_hz * self._period_s))


class GaussianWindow(_Filter):
    """The mean of the last 120 ms, weighted by a Gaussian whose peak is `peak` standard deviations in the past."""

    def __init__(self, start, period_s, *, time_constant_s, peak):
        super().__init__(start, period_s)
        self._sigma_s, self._peak = time_constant_s, peak

    def _filtered(self, now_s):
        ages_s = now_s - np.array(self._times_s)
        exponents = np.where(ages_s <= WINDOW_S, -((ages_s / self._sigma_s - self._peak) ** 2) / 2, -np.inf)
        weights = np.exp(exponents - exponents.max())
        return weights @ np.array(self._rows) / weights.sum()
