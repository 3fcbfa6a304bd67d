"""Which of a controller's poses can be believed: glitches, jumps and a frozen position."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xr_rm_teleop.control.geometry import from_quaternion, rotation_vector
from xr_rm_teleop.input.packet import Packet
from xr_rm_teleop.input.sample_clock import SampleClock
from xr_rm_teleop.settings import LimitSettings

_GLITCH_PACKETS = 3
_FROZEN_S, _FROZEN_PACKETS = 0.1, 4
_UNBROKEN_S = 0.15
_HISTORY = 64
# A pose is implausible beyond: a margin, twice the last speed, and an acceleration. Each in metres and in radians.
_MARGIN = (0.01, math.radians(4))
_ACCELERATION = (10.0, 100.0)
_SHORTEST_STEP_S = 0.01


class Sample(NamedTuple):
    time_s: float
    packet: Packet
    continuous: bool = True
    """False if the hand cannot have moved here from the sample before."""


@dataclass(frozen=True)
class Jump:
    """A change of pose that no hand makes, and that lasted too long to be a glitch."""

    time_s: float
    shift_m: float
    turn_deg: float
    yaw_deg: float
    """The part of the turn that is about the vertical."""
    while_tracked: bool
    """A real tracker was following the position until then, with no gap."""
    under_grip: bool


class Tracking:
    """Of one unbroken stream of packets."""

    def __init__(self, limits: LimitSettings) -> None:
        self._largest_step = limits.hand_jump_m, math.radians(limits.hand_jump_deg)
        self.samples: deque[Sample] = deque(maxlen=_HISTORY)
        self._clock, self._noise = SampleClock(), _NoiseDetector()
        self._speeds = (0.0, 0.0)
        self._suspects: list[Sample] = []
        self._moved_s, self._turns_in_place = -math.inf, 0

    @property
    def noisy(self) -> bool:
        """The poses come from a real tracker, not from a keyboard or a script."""
        return self._noise.seen

    @property
    def tracked(self) -> bool:
        """A real tracker is following the position. A resting controller's pose may only be repeated."""
        return self._noise.seen and not self._turns_in_place and self.samples[-1].time_s - self._moved_s < _FROZEN_S

    @property
    def in_doubt(self) -> bool:
        """The newest pose is either a glitch or a jump."""
        return bool(self._suspects)

    @property
    def frozen(self) -> bool:
        """Out of the headset's view, a controller's gyroscope still turns it. A keyboard or a script may do so too."""
        return (
            self._noise.seen
            and self._turns_in_place >= _FROZEN_PACKETS
            and self.samples[-1].time_s - self._moved_s >= _FROZEN_S
        )

    def receive(self, packet: Packet, arrived_s: float, *, driving: bool) -> Jump | None:
        """`driving` says that Grip was already held."""
        time_s = self._clock.time_s(packet.stamp_ns, arrived_s)
        if not self.samples or not (driving or self._noise.seen):
            # A keyboard or a script may put its hand anywhere between two presses of Grip.
            self._speeds = (0.0, 0.0)
            self._accept(Sample(arrived_s if time_s is None else time_s, packet))
            return None
        if time_s is None:
            return None
        sample, last, jump = Sample(time_s, packet), self.samples[-1], None
        if not self._plausible(sample):
            self._suspects.append(sample)
            if len(self._suspects) <= _GLITCH_PACKETS:
                return None
            jump = self._jump(last, self._suspects[0])
            sample, last = sample._replace(continuous=False), self._suspects[-2]
        shift_m, turn_rad = _distances(last.packet, packet)
        self._speeds = shift_m / _step_s(last, sample), turn_rad / _step_s(last, sample)
        self._accept(sample)
        return jump

    def _plausible(self, sample: Sample) -> bool:
        last = self.samples[-1]
        step_s, distances = _step_s(last, sample), _distances(last.packet, sample.packet)
        # The allowance grows with time, but must not let in a pose that stays with the suspects.
        from_suspect = _distances(self._suspects[-1].packet, sample.packet) if self._suspects else (math.inf, math.inf)
        for axis, margin in enumerate(_MARGIN):
            travel = 2 * self._speeds[axis] * step_s + _ACCELERATION[axis] * step_s**2 / 2
            if distances[axis] > min(margin + travel, margin + from_suspect[axis], self._largest_step[axis]):
                return False
        return True

    def _jump(self, before: Sample, after: Sample) -> Jump:
        shift_m, turn_rad = _distances(before.packet, after.packet)
        turn = rotation_vector(from_quaternion(after.packet.quaternion) @ from_quaternion(before.packet.quaternion).T)
        return Jump(
            time_s=after.time_s,
            shift_m=shift_m,
            turn_deg=math.degrees(turn_rad),
            yaw_deg=abs(math.degrees(turn[1])),
            while_tracked=self.tracked and _step_s(before, after) < _UNBROKEN_S,
            under_grip=before.packet.grip,
        )

    def _accept(self, sample: Sample) -> None:
        last = self.samples[-1].packet if self.samples else None
        if last is None or sample.packet.position != last.position:
            self._moved_s, self._turns_in_place = sample.time_s, 0
            self._noise.add(sample.packet.position)
        elif sample.packet.quaternion != last.quaternion:
            self._turns_in_place += 1
        self._suspects.clear()
        self.samples.append(sample)


class _NoiseDetector:
    """Tells a tracker's positions from computed ones.

    Three steps in a row twist left or right: the sign of their triple product. Noise and tremor change that sign
    several times a second. A line or a flat curve has no twist, however unevenly it is sampled, and a smooth curve
    seldom changes it.
    """

    _LEAST_VOLUME_M3 = 1e-18  # above rounding error
    _REVERSALS, _WITHIN_STEPS = 6, 72

    def __init__(self) -> None:
        self.seen = False
        self._positions: deque[tuple[float, ...]] = deque(maxlen=4)
        self._reversals: deque[bool] = deque(maxlen=self._WITHIN_STEPS)
        self._volume_m3 = 0.0

    def add(self, position: tuple[float, ...]) -> None:
        self._positions.append(position)
        if self.seen or len(self._positions) < 4:
            return
        first, *others = self._positions
        volume_m3 = float(np.linalg.det(np.subtract(others, first)))
        if abs(volume_m3) < self._LEAST_VOLUME_M3:
            volume_m3 = 0.0
        self._reversals.append(volume_m3 * self._volume_m3 < 0)
        self._volume_m3, self.seen = volume_m3, sum(self._reversals) >= self._REVERSALS


def _step_s(earlier: Sample, later: Sample) -> float:
    return max(later.time_s - earlier.time_s, _SHORTEST_STEP_S)


def _distances(one: Packet, other: Packet) -> tuple[float, float]:
    """Metres and radians."""
    dot = sum(a * b for a, b in zip(one.quaternion, other.quaternion, strict=True))
    cosine = abs(dot) / (math.hypot(*one.quaternion) * math.hypot(*other.quaternion))
    return math.dist(one.position, other.position), 2 * math.acos(min(cosine, 1.0))
