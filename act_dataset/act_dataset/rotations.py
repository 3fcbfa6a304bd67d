"""Single rotations as unit quaternions (x, y, z, w), for code that runs in every control cycle.

They are cheap to call and pass NaN on for the quality rules to report. Offline code uses SciPy's Rotation.
"""

import math

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


def slerp(start: Vector, end: Vector, fraction: float) -> Vector:
    """The rotation that far along the shortest turn from `start` to `end`."""
    cosine = float(start @ end)
    turns = math.acos(min(abs(cosine), 1.0)) / math.pi
    # sinc keeps the weights finite as the angle goes to zero.
    start_weight, end_weight = (share * np.sinc(share * turns) for share in (1 - fraction, fraction))
    between: Vector = start_weight * start + math.copysign(end_weight, cosine) * end
    return between / (np.linalg.norm(between) or math.nan)


def fixed_xyz_deg(quaternion: Vector) -> tuple[float, float, float]:
    """(rx, ry, rz) such that the rotation is Rz Ry Rx. rx and rz are within 180 degrees of zero, and ry within 90."""
    x, y, z, w = quaternion
    # From the half sum and half difference of rx and rz, which stays a true answer at ry = ±90.
    half_sum, half_difference = math.atan2(x + z, w - y), math.atan2(x - z, w + y)
    ry = 2 * math.atan2(math.hypot(w + y, x - z), math.hypot(w - y, x + z)) - math.pi / 2
    rx, rz = (math.remainder(half_sum + sign * half_difference, math.tau) for sign in (1, -1))
    return math.degrees(rx), math.degrees(ry), math.degrees(rz)
