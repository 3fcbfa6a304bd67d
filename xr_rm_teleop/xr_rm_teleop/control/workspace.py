"""The box that the TCP stays in, and the cylinder that it stays out of."""

import math

import numpy as np

from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.settings import WorkspaceSettings

# Targets stay this far inside the walls, so that the TCP can slide along one without touching it.
MARGIN_M = 0.002
_ROUNDING_M = 1e-12
_WALLS = (*(f"workspace.{end}_m in {axis}" for end in ("min", "max") for axis in "xyz"), "workspace.keep_out")


class Workspace:
    """A TCP that starts beyond a wall is not pulled in. That wall moves out to the TCP, and follows it back."""

    def __init__(self, settings: WorkspaceSettings, start: Array) -> None:
        self._settings = settings
        self._least_m = [-math.inf] * len(_WALLS)  # the clearance that targets keep from each wall
        self.follow(start)

    def follow(self, position: Array) -> None:
        self._here_m = self._clearances_m(position)
        clearances = zip(self._least_m, self._here_m, strict=True)
        self._least_m = [max(least, min(clearance, MARGIN_M)) for least, clearance in clearances]

    def wall_crossed(self, position: Array, *, sliding: bool = False) -> str:
        """The setting that forbids this position; empty if none does.

        A TCP inside a wall may go up to it, and one beyond it no further out. Only `sliding` along a wall from
        beyond it is given the margin: its targets are held at the wall, but the way between two is curved.
        """
        walls = zip(_WALLS, self._clearances_m(position), self._here_m, self._least_m, strict=True)
        for wall, clearance, here, least in walls:
            if clearance < (least - MARGIN_M if sliding and least < 0 else min(here, 0.0) - _ROUNDING_M):
                return wall
        return ""

    def into_box(self, position: Array) -> Array:
        box, least = self._settings, self._least_m
        return np.array(
            [min(max(p, box.min_m[i] + least[i]), box.max_m[i] - least[i + 3]) for i, p in enumerate(position.tolist())]
        )

    def past_cylinder(self, here: Array, position: Array) -> Array:
        """Kept on this side of the cylinder's nearest tangent plane, so the way there is free. May leave the box."""
        if (cylinder := self._settings.keep_out) is None:
            return position
        x, y, z = here.tolist()
        bearing = math.atan2(y - cylinder.centre_m[1], x - cylinder.centre_m[0])
        normals = ((math.cos(bearing), math.sin(bearing), 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, -1.0))
        clearance_m, normal = max(zip(self._outside_cylinder_m(x, y, z), normals, strict=True))
        depth_m = self._least_m[-1] - clearance_m - float((position - here) @ normal)
        return position + depth_m * np.array(normal) if depth_m > 0 else position

    def _clearances_m(self, position: Array) -> tuple[float, ...]:
        x, y, z = position.tolist()
        (x0, y0, z0), (x1, y1, z1) = self._settings.min_m, self._settings.max_m
        return x - x0, y - y0, z - z0, x1 - x, y1 - y, z1 - z, max(self._outside_cylinder_m(x, y, z))

    def _outside_cylinder_m(self, x: float, y: float, z: float) -> tuple[float, float, float]:
        if (cylinder := self._settings.keep_out) is None:
            return math.inf, math.inf, math.inf
        return math.dist((x, y), cylinder.centre_m) - cylinder.radius_m, z - cylinder.z_max_m, cylinder.z_min_m - z
