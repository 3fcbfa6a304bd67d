"""A pinhole camera, fitted to where an object was and how it appeared. A sighting is (x, y, radius) in pixels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_STEPS = 60
_MIDDLE_NOISE_PX, _RADIUS_NOISE_PX = 0.1, 0.05
_NOISE_PER_RADIUS = 0.01


class Lens:
    """`places_m` are about their own mean, and pixels count from the picture's middle."""

    def __init__(self, places_m: Vector, sightings: Vector) -> None:
        # The first guess has no perspective, and stands half a metre off.
        flat = np.linalg.lstsq(np.column_stack([places_m, np.ones(len(places_m))]), sightings, rcond=None)[0]
        left, scales, right = np.linalg.svd(flat[:3, :2].T, full_matrices=False)
        self._axes = np.vstack([left @ right, np.cross(*(left @ right))])
        scale = scales.min()
        guess = np.array([0, 0, 0, *flat[3, :2] / scale, np.log(0.5), np.log(0.5 * scale), flat[3, 2] / scale])
        self._values = fit(lambda values: self.misfit(places_m, sightings, values), guess)

    def misfit(self, places_m: Vector, sightings: Vector, values: Vector | None = None) -> Vector:
        """Of each sighting, in units of its noise."""
        values = self._values if values is None else values
        turn, shift_m, (depth_m, focal_px), radius_m = values[:3], values[3:5], np.exp(values[5:7]), values[7]
        skew = np.cross(np.eye(3), turn)
        rotation = np.linalg.solve(np.eye(3) - skew, np.eye(3) + skew) @ self._axes
        x_m, y_m, z_m = (places_m @ rotation.T + (*shift_m, depth_m)).T
        expected = focal_px * np.column_stack([x_m, y_m, np.full_like(x_m, radius_m)]) / z_m[:, np.newaxis]
        noise_px = np.add((_MIDDLE_NOISE_PX, _MIDDLE_NOISE_PX, _RADIUS_NOISE_PX), _NOISE_PER_RADIUS * sightings[:, 2:])
        return np.asarray((expected - sightings) / noise_px)


def fit(misfit: Callable[[Vector], Vector], guess: Vector) -> Vector:
    """Levenberg-Marquardt. A row that fits badly, as that of a half-hidden object does, counts for less."""

    def cost(values: Vector) -> float:
        return float(np.log1p((misfit(values) ** 2).mean(1) / 4).sum())

    values, damping = guess, 1e-2
    for _ in range(_STEPS):
        rows = misfit(values)
        weights = (1 + (rows**2).mean(1, keepdims=True) / 4) ** -0.5
        slopes = np.array([((misfit(values + 1e-6 * axis) - rows) * weights).ravel() for axis in np.eye(len(values))])
        normal = slopes @ slopes.T / 1e-12
        normal += np.diag(damping * normal.diagonal() + 1e-9)
        step = np.linalg.solve(normal, slopes @ (rows * weights).ravel() / 1e-6)
        if np.abs(step).max() < 1e-5:
            break
        values, damping = (values - step, damping / 5) if cost(values - step) < cost(values) else (values, damping * 5)
    return values
