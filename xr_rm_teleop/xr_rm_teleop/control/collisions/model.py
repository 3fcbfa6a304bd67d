"""Every gap that must stay open: from each sphere of the arm to each obstacle, and to the arm's other spheres.

A gap is a distance less its margin. The gaps between one part and one obstacle, or between two parts, are a pair.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xr_rm_teleop.control.collisions.body import Body
from xr_rm_teleop.control.collisions.obstacles import ObstacleField
from xr_rm_teleop.control.collisions.settings import MOUNTING_SURFACE
from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.settings import TeleopSettings

# A path is measured at points this far apart, at most. Between two of them, a sphere of radius r that passes an
# edge comes nearer by spacing^2 / (8 r): 1 mm for the default tool's smallest. Every gap is padded for that.
PATH_SPACING_M = 0.015
_PADDING_M = 0.0015
_BY_CONSTRUCTION_M = 0.008
_DIFFERENCE_M = 1e-6
_DIFFERENCES_M = np.vstack((np.zeros(3), np.eye(3) * _DIFFERENCE_M))


@dataclass(frozen=True, eq=False)
class Measurement:
    q: Array
    frames: Array
    centres_m: Array
    gaps_m: Array


class CollisionModel:
    def __init__(self, settings: TeleopSettings) -> None:
        self.body = body = Body(settings)
        options = settings.collisions
        obstacles = {f"obstacle {name}": obstacle for name, obstacle in settings.obstacles.items()}
        if settings.has_mounting_surface:
            obstacles["the mounting surface"] = MOUNTING_SURFACE
        self._field = ObstacleField(obstacles)
        names, part_count = self._field.names, len(body.part_names)

        # The first part stands on whatever carries the arm, and at most turns on the spot.
        self._first = int(np.count_nonzero(body.part == 0)) if body.rank.max() > 1 else 0
        outer = np.arange(self._first, len(body.part))
        self._obstacle = np.repeat(np.arange(len(names)), len(outer))
        exposed = np.tile(outer, len(names))

        near, far = self._sphere_pairs(settings)
        self._near, self._far = near, far
        self._in_products = near * len(body.part) + far
        self._sphere = np.concatenate((exposed, far))
        self._needed_m = _PADDING_M + np.concatenate(
            (body.radii_m[exposed] + options.margin_m, body.radii_m[near] + body.radii_m[far] + options.self_margin_m)
        )
        # A joint that carries both spheres does not change their gap.
        self._changed_by = np.concatenate((body.moved_by[exposed], body.moved_by[far] & ~body.moved_by[near]))
        self.levers_m: Array = np.asfortranarray(body.levers_m[self._sphere] * self._changed_by)
        """The most that each gap changes for a radian of each joint."""

        others = [*names, *(f"the {name}" for name in body.part_names)]
        keys = np.concatenate((self._obstacle, len(names) + body.part[near])) * part_count + body.part[self._sphere]
        pairs, self._pair_starts, self.pair = np.unique(keys, return_index=True, return_inverse=True)
        self.pair_names = [(f"the {body.part_names[key % part_count]}", others[key // part_count]) for key in pairs]

    def measure(self, q: Array) -> Measurement:
        frames = self.body.frames(q)
        centres_m = self.body.centres_m(frames)
        products = centres_m @ centres_m.T
        squares = products.diagonal()
        apart_m2 = squares.take(self._near) + squares.take(self._far) - 2 * products.take(self._in_products)
        to_obstacles_m = self._field.distances_m(centres_m[self._first :]).ravel()
        return Measurement(
            q, frames, centres_m, np.concatenate((to_obstacles_m, np.abs(apart_m2) ** 0.5)) - self._needed_m
        )

    def by_pair(self, gaps_m: Array) -> Array:
        """The least gap of each pair."""
        return np.minimum.reduceat(gaps_m, self._pair_starts)

    def gradients(self, at: Measurement, rows: NDArray[np.intp]) -> Array:
        """Of the gaps `rows`, which are in ascending order, in metres per radian."""
        points_m = at.centres_m[self._sphere[rows]]
        count = int(np.searchsorted(rows, len(self._obstacle)))
        away = np.empty_like(points_m)
        if count:
            around_m = self._field.distances_m((points_m[:count, None] + _DIFFERENCES_M).reshape(-1, 3))
            around_m = around_m.reshape(-1, count, 4)[self._obstacle[rows[:count]], np.arange(count)]
            away[:count] = around_m[:, 1:] - around_m[:, :1]
        away[count:] = points_m[count:] - at.centres_m[self._near[rows[count:] - len(self._obstacle)]]
        away /= np.sqrt((away * away).sum(axis=1, keepdims=True)) + 1e-15
        return self.body.speeds_along(at.frames, points_m, away) * self._changed_by[rows]

    def _sphere_pairs(self, settings: TeleopSettings) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Those of parts that are not neighbours: the one nearer the base, and the other. In order of their parts."""
        body = self.body
        # Spheres that are this near both with the arm straight and in an ordinary pose are so by construction.
        poses = np.radians(settings.description.mock_start_deg) * np.array([[0], [1]])
        centres_m = np.array([body.centres_m(body.frames(q)) for q in poses])
        apart_m = np.linalg.norm(centres_m[:, :, None] - centres_m[:, None], axis=3).max(axis=0)
        apart_m -= body.radii_m[:, None] + body.radii_m + _PADDING_M + settings.collisions.self_margin_m
        near, far = np.nonzero((body.rank - body.rank[:, None] > 1) & (apart_m > _BY_CONSTRUCTION_M))
        order = np.lexsort((body.part[far], body.part[near]))
        return near[order], far[order]
