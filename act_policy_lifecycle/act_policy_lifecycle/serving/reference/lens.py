"""A pinhole camera, fitted to where an object was and how it appeared. A sighting is (x, y, radius) in pixels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

Vector = NDArray[np.float64]

_TOLERANCE = 1e-5
_OUTLIER_SCALE = 2.0  # in units of the noise
_MIDDLE_NOISE_PX, _RADIUS_NOISE_PX = 0.1, 0.05
_NOISE_PER_RADIUS = 0.01


class Lens:
    """`places_m` are about their own mean, and pixels count from the picture's middle."""

    def __init__(self, places_m: Vector, sightings: Vector) -> None:
        # The initial guess is an orthographic camera, half a metre away.
        flat = np.linalg.lstsq(np.column_stack([places_m, np.ones(len(places_m))]), sightings, rcond=None)[0]
        left, scales, right = np.linalg.svd(flat[:3, :2].T, full_matrices=False)
        self._axes = np.vstack([left @ right, np.cross(*(left @ right))])
        scale = scales.min()
        guess = np.array([0, 0, 0, *flat[3, :2] / scale, np.log(0.5), np.log(0.5 * scale), flat[3, 2] / scale])
        self._values = fit(lambda values: self._residuals(places_m, sightings, values, self._rotation(values)), guess)
        self._fitted_rotation = self._rotation(self._values)

    def residuals(self, places_m: Vector, sightings: Vector) -> Vector:
        """The error of each sighting, in units of its noise."""
        return self._residuals(places_m, sightings, self._values, self._fitted_rotation)

    def _rotation(self, values: Vector) -> Vector:
        return np.asarray(Rotation.from_rotvec(values[:3]).as_matrix() @ self._axes)

    @staticmethod
    def _residuals(places_m: Vector, sightings: Vector, values: Vector, rotation: Vector) -> Vector:
        shift_m, radius_m = values[3:5], values[7]
        depth_m, focal_px = np.exp(values[5:7])  # Fitted as logarithms, so that they stay positive.
        x_m, y_m, z_m = (places_m @ rotation.T + (*shift_m, depth_m)).T
        expected = focal_px * np.column_stack([x_m, y_m, np.full_like(x_m, radius_m)]) / z_m[:, np.newaxis]
        noise_px = np.add((_MIDDLE_NOISE_PX, _MIDDLE_NOISE_PX, _RADIUS_NOISE_PX), _NOISE_PER_RADIUS * sightings[:, 2:])
        return np.asarray((expected - sightings) / noise_px)


def fit(residuals: Callable[[Vector], Vector], guess: Vector) -> Vector:
    """Robust least squares. A row that fits badly, as that of a half-hidden object does, counts for less."""

    def with_cauchy_loss(values: Vector) -> Vector:
        # SciPy's own losses weigh each number alone, but a bad sighting is wrong as a whole row.
        rows = residuals(values)
        squared = (rows**2).mean(axis=1, keepdims=True) / _OUTLIER_SCALE**2 + 1e-12
        return np.asarray(rows * np.sqrt(np.log1p(squared) / squared)).ravel()

    # The Cauchy loss has local minima that ignore good rows. So start also from the fit of a milder, convex loss.
    mild = least_squares(
        lambda values: residuals(values).ravel(), guess, loss="soft_l1", xtol=_TOLERANCE, ftol=_TOLERANCE
    ).x
    results = [least_squares(with_cauchy_loss, start, xtol=_TOLERANCE, ftol=_TOLERANCE) for start in (guess, mild)]
    return np.asarray(min(results, key=lambda result: result.cost).x)


def spans_a_plane(points: Vector) -> bool:
    """Whether the points vary in two directions or more. Otherwise no camera can be fitted to them."""
    return bool(np.linalg.matrix_rank(points - points[0]) >= 2)
