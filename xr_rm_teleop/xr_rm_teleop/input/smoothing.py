"""From noisy targets at uneven times to a smooth target in every cycle.

    newest target ─▶ + velocity * (its age + a lead) ─▶ + what is left of a correction ─▶ Bessel low-pass

The low-pass is of high order, because jerk is the third derivative of noise. The lead cancels most of its delay.
Poses are rows of x, y, z and a quaternion; between near quaternions, filtering each component is accurate.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xr_rm_teleop.control.geometry import Array, Pose, from_quaternion, largest, length, to_quaternion

LAG_S = 0.015
"""Behind a hand that moves steadily."""
_DELAY_S = 0.09  # of the low-pass
_BESSEL = (105, 105, 45, 10)  # the fourth-order polynomial, for a delay of 1, from the constant term up
_VELOCITY_S = 0.02
_STALL_S, _BRIDGED_S, _REJOIN_S = 0.035, 0.1, 0.1

# Each is in metres and in radians.
NOISE = (0.001, math.radians(0.5))
"""A change that is smaller may be tracking noise or tremor."""
_MAX_LEAD = (0.03, math.radians(10))
_MAX_BRIDGE = (0.015, math.radians(5))
_MAX_OVERSHOOT = (0.003, math.radians(1.5))

_FAST_MEAN_S, _SLOW_MEAN_S = 0.04, 0.16
_REST_GAIN = 0.45
_BRAKING_S = 0.02


class Target(NamedTuple):
    time_s: float
    pose: Pose
    continuous: bool = True
    """False if the hand cannot have moved here from the target before."""


class Smoother:
    def __init__(self, start: Target, period_s: float) -> None:
        self._period_s = period_s
        self._measured_s, self._measured = start.time_s, _row(start.pose, np.zeros(7))
        self._velocity, self._correction = np.zeros(7), np.zeros(7)
        self._overrun = np.zeros(7)  # the part of the correction that is position, and not lead
        self._fast_mean, self._slow_mean = self._measured.copy(), self._measured.copy()
        self._state = np.zeros((len(_BESSEL), 7))  # the pose and its derivatives
        self._state[0] = self._measured
        self._stalled = self._repeated = False

    def step(self, targets: Sequence[Target], now_s: float, *, noisy: bool) -> Pose:
        """Call once in a cycle, with the new targets. They are `noisy` unless a keyboard or a script computed them.

        Like the limiter, it steps by the nominal period, so that a late cycle adds no jerk.
        """
        self._fast_mean += _share(self._period_s, _FAST_MEAN_S) * (self._measured - self._fast_mean)
        self._slow_mean += _share(self._period_s, _SLOW_MEAN_S) * (self._measured - self._slow_mean)
        motion = self._fast_mean - self._slow_mean
        moving = _moving(motion) if noisy else 1.0
        self._take(targets, now_s, moving)
        if not noisy and self._repeated:
            self._velocity[:] = 0  # a computed hand has stopped, and nothing is left to extrapolate

        # Near a still hand the gain is lower, which narrows the bandwidth and still settles on the hand's pose.
        # In a stall it is zero: one sample's noise, held for long, would move the arm.
        rest_gain = 0.0 if self._stalled else _REST_GAIN
        gain = rest_gain + (1 - rest_gain) * moving
        hand, smoothed = self._hand_at(now_s, moving), self._state[0]
        goal = smoothed + gain * (hand + self._lead(moving) + self._correction - smoothed)
        transition, response = _low_pass(self._period_s)
        self._state = transition @ self._state + response * goal
        row = self._without_overshoot(hand, motion, noisy=noisy)
        return Pose(row[:3], from_quaternion(row[3:].tolist()))

    def hold(self, pose: Pose) -> None:
        """Call in place of `step` while the arm waits at `pose`. It rejoins the hand gradually from there."""
        self._state[0] = _row(pose, self._measured)
        self._state[1:] = self._velocity[:] = 0
        self._correction, self._stalled = self._state[0] - self._measured, True
        self._overrun = self._correction.copy()

    def _take(self, targets: Sequence[Target], now_s: float, moving: float) -> None:
        if targets and (self._stalled or not all(target.continuous for target in targets)):
            # What was missed is made up gradually, so that the arm does not chase it.
            assumed, lead = self._hand_at(now_s, moving), self._lead(moving)
            self._measure(targets)
            overrun = assumed - self._hand_at(now_s, moving)
            missed = overrun + lead - self._lead(moving)
            self._overrun += overrun
            self._correction += _moving(missed) * missed
        else:
            self._measure(targets)
        self._stalled = now_s - self._measured_s > _STALL_S
        left = 1 - _share(self._period_s, _REJOIN_S)
        self._correction, self._overrun = left * self._correction, left * self._overrun

    def _measure(self, targets: Sequence[Target]) -> None:
        for target in targets:
            row, step_s = _row(target.pose, self._measured), target.time_s - self._measured_s
            if target.continuous and step_s > 0:
                self._velocity += _share(step_s, _VELOCITY_S) * ((row - self._measured) / step_s - self._velocity)
            self._repeated = largest(row - self._measured) < 1e-12
            self._measured_s, self._measured = target.time_s, row

    def _hand_at(self, now_s: float, moving: float) -> Array:
        age_s = min(now_s - self._measured_s, _BRIDGED_S)
        return self._measured + _bounded(self._velocity * (moving * age_s), _MAX_BRIDGE)

    def _lead(self, moving: float) -> Array:
        # The low-pass takes its input as held through the past period, which is half a period of lead already.
        return _bounded(self._velocity * (moving * (_DELAY_S - LAG_S - self._period_s / 2)), _MAX_LEAD)

    def _without_overshoot(self, hand: Array, motion: Array, *, noisy: bool) -> Array:
        """The low-pass's pose, kept from running past a hand that stops abruptly.

        Where this acts, noise gets through. So it leaves a noisy hand some room, and a moving one more.
        What a stall has already overrun is given back gradually.
        """
        row: Array = self._state[0].copy()
        for part, room in ((slice(3), _MAX_OVERSHOOT[0]), (slice(3, 7), _MAX_OVERSHOOT[1] / 2)):
            if size := length(motion[part]):
                direction = motion[part] / size
                for_noise = room + _BRAKING_S * length(self._velocity[part]) if noisy else 0.0
                excess = (row[part] - hand[part]) @ direction - max(for_noise, float(self._overrun[part] @ direction))
                if excess > 0:
                    row[part] -= excess * direction
                    if not noisy:  # with no noise to keep out, the low-pass can take the hand's state, and not ring
                        self._state[:, part] = 0
                        self._state[0, part], self._state[1, part] = row[part], self._velocity[part] * _DELAY_S
        return row


@functools.cache
def _low_pass(period_s: float) -> tuple[Array, Array]:
    """The matrices of one period: state = transition @ state + response * input."""
    order = len(_BESSEL)
    rates = np.eye(order + 1, k=1)  # the last row and column are the input's
    rates[order - 1] = (*np.negative(_BESSEL), _BESSEL[0])
    steps = 2**16  # so many small steps give the matrix exponential
    whole = np.linalg.matrix_power(np.eye(order + 1) + rates * (period_s / _DELAY_S / steps), steps)
    return whole[:order, :order], whole[:order, order:]


def _row(pose: Pose, near: Array) -> Array:
    """A quaternion and its negative are the same rotation; this has the one that is nearer to `near`."""
    row = np.array([*pose.position.tolist(), *to_quaternion(pose.rotation)])
    if row[3:] @ near[3:] < 0:
        row[3:] *= -1
    return row


def _in_units(change: Array, units: tuple[float, float]) -> tuple[float, float]:
    """The shift and the turn. A quaternion changes by half the angle."""
    return length(change[:3]) / units[0], 2 * length(change[3:]) / units[1]


def _moving(motion: Array) -> float:
    """From 0, for motion within the noise, to 1."""
    size = math.hypot(*_in_units(motion, NOISE)) ** 4
    return size / (1 + size)


def _bounded(change: Array, limits: tuple[float, float]) -> Array:
    shift, turn = _in_units(change, limits)
    change[:3] /= max(shift, 1)
    change[3:] /= max(turn, 1)
    return change


def _share(step_s: float, time_constant_s: float) -> float:
    """Of the way to its input that a first-order filter goes in one step."""
    return -math.expm1(-step_s / time_constant_s)
