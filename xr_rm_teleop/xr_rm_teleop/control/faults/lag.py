"""The recent targets, and how long the arm takes to reach one."""

import math
import statistics
from collections import deque

import numpy as np

from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.settings import TeleopSettings

_SPARE_HISTORY_S = 0.25
_ON_PATH_RAD = math.radians(1)
_SAME_RAD, _SAME_S = math.radians(0.15), 0.1
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 31


class LagMeter:
    """The lag is the age of the target at which a moving arm is found."""

    def __init__(self, settings: TeleopSettings, joint_count: int) -> None:
        self._given_s, self._longest_s = settings.limits.arm_lag_s, settings.longest_lag_s
        count = math.ceil((self._longest_s + _SPARE_HISTORY_S) * settings.control_rate_hz)
        self._targets, self._times_s = np.zeros((count, joint_count)), np.full(count, -np.inf)
        self._next = 0
        self._filtered = np.zeros(joint_count)  # where a first-order lag had brought the arm at the last target's time
        self._samples_s: deque[float] = deque(maxlen=_MOST_SAMPLES)

    def lag_s(self, *, assumed_s: float) -> float:
        """The setting if there is one, or else the measurement, or else `assumed_s`."""
        if self._given_s is not None:
            return self._given_s
        if len(self._samples_s) < _FEWEST_SAMPLES:
            return assumed_s
        return min(statistics.median(self._samples_s), self._longest_s)

    def add_target(self, q: Array, time_s: float) -> None:
        self._filtered = self._first_order(time_s) if math.isfinite(self._times_s[self._next - 1]) else q
        self._targets[self._next], self._times_s[self._next] = q, time_s
        self._next = (self._next + 1) % len(self._times_s)

    def measure(self, q_actual: Array, time_s: float) -> None:
        apart_rad = np.where(np.isfinite(self._times_s), np.abs(self._targets - q_actual).max(axis=1), np.inf)
        nearest = int(apart_rad.argmin())
        # Where the targets move slowly or turn back, several fit, and the position does not tell the time.
        if apart_rad[nearest] < _ON_PATH_RAD:
            fitting_s = self._times_s[apart_rad <= apart_rad[nearest] + _SAME_RAD]
            if np.ptp(fitting_s) <= _SAME_S:
                self._samples_s.append(max(time_s - float(self._times_s[nearest]), 0.0))

    def following_error_rad(self, q_actual: Array, q_target: Array, time_s: float) -> Array:
        """How far each joint is outside the range of the targets that its lag can account for.

        The lag may be a delay or a first-order filter, which still trails a target after the lag has passed.
        """
        recent = self._times_s >= time_s - self.lag_s(assumed_s=self._longest_s)
        targets = np.vstack((self._targets[recent], q_target))
        if math.isfinite(self._times_s[self._next - 1]):
            targets = np.vstack((targets, self._first_order(time_s)))
        error_rad: Array = np.abs(q_actual - np.clip(q_actual, targets.min(axis=0), targets.max(axis=0)))
        return error_rad

    def forget_targets(self) -> None:
        self._times_s[:] = -np.inf

    def forget_lag(self) -> None:
        self._samples_s.clear()

    def _first_order(self, time_s: float) -> Array:
        """Where an arm would be now if all of its lag were a first-order filter. Needs a target."""
        target, elapsed_s = self._targets[self._next - 1], max(time_s - self._times_s[self._next - 1], 0.0)
        # Early in a motion, the lag measured on such an arm is about half of its time constant.
        lag_s = min(2 * self.lag_s(assumed_s=self._longest_s), self._longest_s)
        position: Array = target + (self._filtered - target) * (math.exp(-elapsed_s / lag_s) if lag_s else 0.0)
        return position
