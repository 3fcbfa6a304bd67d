"""Sensor noise that costs the reader no more than the copy that it makes anyway."""

import math

import numpy as np

from xr_rm_sim.cameras.stream import Image

_OFFSETS = 1 << 18


def leave_headroom(image: Image, noise_levels: float) -> None:
    """In place. Keeps every value far enough from 0 and 255 that adding the noise cannot overflow."""
    if peak := _peak(noise_levels):
        np.clip(image, np.uint8(peak), np.uint8(255 - peak), out=image)


class SensorNoise:
    """Gaussian. Each frame gets another slice of one long strip of it."""

    def __init__(self, noise_levels: float, size: int, random: np.random.Generator) -> None:
        peak = _peak(noise_levels)
        strip = random.standard_normal(size + _OFFSETS, np.float32) * noise_levels
        # Unsigned addition wraps, so adding 255 subtracts 1.
        self._strip = strip.round().clip(-peak, peak).astype(np.int8).view(np.uint8)
        self._random = random

    def added_to(self, image: Image) -> Image:
        """A new, contiguous image. NumPy releases the GIL for the one pass."""
        start = int(self._random.integers(_OFFSETS))
        noise = self._strip[start : start + image.size].reshape(image.shape)
        noisy: Image = np.add(image, noise, out=np.empty(image.shape, np.uint8))
        return noisy


def _peak(noise_levels: float) -> int:
    return math.ceil(3 * noise_levels)
