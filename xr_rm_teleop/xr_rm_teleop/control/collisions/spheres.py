"""Encloses capsules, the tool and the wrist camera in spheres, whose distances are exact and quick to compute."""

import math
from typing import NamedTuple

import numpy as np

from xr_rm_teleop.control.collisions.settings import CollisionSettings
from xr_rm_teleop.control.geometry import Array, length
from xr_rm_teleop.robots.shapes import Capsule

_SPACING = 0.8  # of the radius; the spheres then stand 8% out of a capsule
_RING = 12
_HALF_SECTOR_COSINE = math.cos(math.pi / _RING)
# Where a wrist camera usually is: beside the gripper's body, and behind its fingers.
_CAMERA_OFF_AXIS_M, _CAMERA_BEHIND_TCP_M = 0.055, 0.08


class Sphere(NamedTuple):
    link: str
    centre_m: Array
    radius_m: float


def around_capsule(capsule: Capsule) -> list[Sphere]:
    start, end = np.array(capsule.start_m, float), np.array(capsule.end_m, float)
    length_m = length(end - start)
    count = math.ceil(length_m / (_SPACING * capsule.radius_m))
    # The capsule's furthest point from any centre is on its surface, halfway between two.
    radius_m = math.hypot(capsule.radius_m, length_m / max(count, 1) / 2)
    return [Sphere(capsule.link, centre, radius_m) for centre in np.linspace(start, end, count + 1)]


def around_tool(settings: CollisionSettings, tool_length_m: float) -> list[Sphere]:
    """A cylinder from the flange to the fingertips.

    A capsule would stand a whole radius past the fingers, and keep them that far from a table. So the spheres on
    the axis stop 0.9 radii short of the end. They cover all but the end's rim: from 0.52 radii off the axis, and
    0.6 radii deep. A ring of small spheres covers that.
    """
    radius_m, tip_m = settings.tool_radius_m, settings.tool_tip_m
    last_m = tip_m - 0.9 * radius_m
    first_m = min(0.3 * radius_m - tool_length_m, last_m)
    heights_m = np.linspace(first_m, last_m, math.ceil((last_m - first_m) / (0.6 * radius_m)) + 1)
    axis = [Sphere("tcp", np.array([0, 0, z]), math.hypot(1, 0.3) * radius_m) for z in heights_m]
    return axis + _ring(0.78 * radius_m, tip_m - 0.3 * radius_m, 0.44 * radius_m)


def around_camera(settings: CollisionSettings, tool_length_m: float) -> list[Sphere]:
    if not (radius_m := settings.camera_radius_m):
        return []
    if settings.camera_centre_m:
        return [Sphere("tcp", np.subtract(settings.camera_centre_m, (0, 0, tool_length_m)), radius_m)]
    # By the law of cosines, this radius also encloses a camera that is halfway between two of the ring.
    more_m2 = 2 * _CAMERA_OFF_AXIS_M * (_CAMERA_OFF_AXIS_M + radius_m) * (1 - _HALF_SECTOR_COSINE)
    return _ring(_CAMERA_OFF_AXIS_M, -min(_CAMERA_BEHIND_TCP_M, tool_length_m), math.sqrt(radius_m**2 + more_m2))


def _ring(off_axis_m: float, z_m: float, radius_m: float) -> list[Sphere]:
    angles = np.linspace(0, math.tau, _RING, endpoint=False)
    return [
        Sphere("tcp", np.array([off_axis_m * math.cos(a), off_axis_m * math.sin(a), z_m]), radius_m) for a in angles
    ]
