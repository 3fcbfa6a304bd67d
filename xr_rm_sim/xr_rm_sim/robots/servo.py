"""How joints follow their targets, for any arm. Handed the time."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

Joints = tuple[float, ...]

_SMOOTHING_S = 0.02
_ARRIVED_RAD = 2e-5


@dataclass(frozen=True)
class ArmState:
    joints_rad: Joints
    opening: float
    """Of the fingers: 0 is closed, 1 is open."""


class Plant(Protocol):
    def follow(self, setpoint: ArmState) -> ArmState:
        """Take the servos' output and return the newest measurement, without waiting."""


class IdealPlant:
    """An arm with no mass and nothing to touch."""

    def follow(self, setpoint: ArmState) -> ArmState:
        return setpoint


class Servo:
    """A delay, then a first-order filter with a speed limit. The two add up to `lag_s` behind a steady motion."""

    def __init__(self, joints_rad: Sequence[float], max_speed_rad_s: float, now_s: float) -> None:
        self.position: Joints = tuple(joints_rad)
        self._goal = self.position
        self._waiting: deque[tuple[float, Joints]] = deque(maxlen=4096)
        self._max_speed_rad_s = max_speed_rad_s
        self._time_s = now_s

    @property
    def arrived(self) -> bool:
        return not self._waiting and math.dist(self.position, self._goal) < _ARRIVED_RAD

    def command(self, target_rad: Joints, now_s: float) -> None:
        self._waiting.append((now_s, target_rad))

    def stop(self) -> None:
        self._waiting.clear()
        self._goal = self.position

    def advance(self, now_s: float, lag_s: float, *, frozen: bool = False) -> None:
        smoothing_s = min(_SMOOTHING_S, lag_s)
        delay_s = lag_s - smoothing_s
        while self._waiting and self._waiting[0][0] + delay_s <= now_s:
            sent_s, target = self._waiting.popleft()
            self._run_until(sent_s + delay_s, smoothing_s, frozen)
            self._goal = target
        self._run_until(now_s, smoothing_s, frozen)

    def _run_until(self, time_s: float, smoothing_s: float, frozen: bool) -> None:
        step_s = max(time_s - self._time_s, 0.0)
        self._time_s += step_s
        if frozen:
            return
        share = -math.expm1(-step_s / smoothing_s) if smoothing_s else 1.0
        reach = self._max_speed_rad_s * step_s
        self.position = tuple(
            at + clamp((goal - at) * share, reach) for at, goal in zip(self.position, self._goal, strict=True)
        )


def clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
