"""What a headset reports of a hand: the intended pose, with tremor and tracking noise. Handed the time."""

import math

import numpy as np
from numpy.typing import NDArray

from xr_rm_sim.realism import Realism

Vector = NDArray[np.float64]

_TREMOR_BAND_HZ = (8.0, 12.0)
_TONES = 5  # on each axis; their beats make the tremor grow and fade


class TrackedHand:
    def __init__(self, realism: Realism, random: np.random.Generator) -> None:
        self._random = random
        # Three axes of position, then three of rotation.
        self._noise = np.repeat([realism.tracking_noise_m, math.radians(realism.tracking_noise_deg)], 3)
        self._amplitude = np.repeat([realism.tremor_m, math.radians(realism.tremor_deg)], 3) * math.sqrt(2 / _TONES)
        self._frequency_hz = random.uniform(*_TREMOR_BAND_HZ, (6, _TONES))
        self._phase_rad = random.uniform(0, math.tau, (6, _TONES))

    def measure(self, time_s: float, position_m: Vector, quaternion: Vector) -> tuple[Vector, Vector]:
        """The reported position and x, y, z, w quaternion."""
        tremor = self._amplitude * np.sin(math.tau * self._frequency_hz * time_s + self._phase_rad).sum(axis=1)
        error = tremor + self._noise * self._random.standard_normal(6)
        return position_m + error[:3], turned(quaternion, error[3:])


def turned(quaternion: Vector, turn_rad: Vector) -> Vector:
    """An x, y, z, w quaternion, turned about the fixed axes."""
    angle = math.hypot(*turn_rad)
    x, y, z = turn_rad * (math.sin(angle / 2) / angle if angle else 0.5)
    w = math.cos(angle / 2)
    result: Vector = np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]) @ quaternion
    return result
