"""Signed distances from points to boxes, cylinders and planes."""

import math
from collections.abc import Mapping

import numpy as np

from xr_rm_teleop.control.collisions.settings import Obstacle
from xr_rm_teleop.control.geometry import Array, from_rpy_deg, length

_SHAPES = ("box", "cylinder", "plane")


class ObstacleField:
    """All obstacles at once, as this runs in the control cycle."""

    def __init__(self, obstacles: Mapping[str, Obstacle]) -> None:
        self.names = sorted(obstacles, key=lambda name: _SHAPES.index(obstacles[name].shape))
        ordered = [obstacles[name] for name in self.names]
        solids = [obstacle for obstacle in ordered if obstacle.shape != "plane"]
        planes = ordered[len(solids) :]
        self._cylinders = slice(sum(solid.shape == "box" for solid in solids), len(solids))

        # Indexed by the obstacle's own axis, then by the obstacle.
        axes = np.array([from_rpy_deg(*solid.rpy_deg or (0, 0, 0)) for solid in solids]).reshape(-1, 3, 3)
        centres_m = np.array([solid.centre_m for solid in solids]).reshape(-1, 3)
        self._axes = axes.transpose(2, 0, 1).reshape(-1, 3)
        self._offsets_m = np.einsum("nij,ni->jn", axes, centres_m).reshape(-1, 1)
        self._half_sizes_m = np.array([_half_size_m(solid) for solid in solids]).reshape(-1, 3).T[:, :, None]

        normals = [np.array(plane.normal) for plane in planes]
        self._normals = np.array([normal / length(normal) for normal in normals]).reshape(-1, 3)
        points_m = np.array([plane.point_m for plane in planes]).reshape(-1, 3)
        self._heights_m = (self._normals * points_m).sum(axis=1, keepdims=True)

    def distances_m(self, points_m: Array) -> Array:
        """A row for each of `names` and a column for each point. Negative inside."""
        to_planes: Array = self._normals @ points_m.T - self._heights_m
        if not len(self._axes):
            return to_planes
        local = np.abs(self._axes @ points_m.T - self._offsets_m).reshape(3, -1, len(points_m))
        x, y = local[0, self._cylinders], local[1, self._cylinders]
        x[:] = np.sqrt(x * x + y * y)
        beyond = local - self._half_sizes_m
        outside = np.maximum(beyond, 0)
        to_solids = np.sqrt((outside * outside).sum(axis=0)) + np.minimum(beyond.max(axis=0), 0)
        return np.concatenate((to_solids, to_planes))


def _half_size_m(solid: Obstacle) -> tuple[float, ...]:
    """A cylinder is a rectangle in radius and height: its x stands for the radius, and its y is unbounded."""
    if solid.radius_m and solid.length_m:
        return solid.radius_m, math.inf, solid.length_m / 2
    return tuple(size_m / 2 for size_m in solid.size_m or ())
