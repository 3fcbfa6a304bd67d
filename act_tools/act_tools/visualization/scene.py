"""An arm's workspace and obstacles as shapes."""

from collections.abc import Iterator

import numpy as np

from act_lifecycle.interfaces.frames import BASE_LINK, arm_frame
from act_tools.visualization.plan import Shape, ShapeKind
from xr_rm_teleop.control.collisions.settings import MOUNTING_SURFACE, Obstacle
from xr_rm_teleop.control.geometry import ORIGIN, Array, from_rpy_deg, rotation_from_z, to_quaternion
from xr_rm_teleop.settings import TeleopSettings

_WORKSPACE = (0.2, 0.8, 0.3, 1.0)
_KEEP_OUT = (1.0, 0.6, 0.1, 0.35)
_OBSTACLE = (0.9, 0.2, 0.2, 0.5)
_SURFACE = (0.6, 0.6, 0.6, 0.25)
_PLANE_SIZE_M = (2.0, 2.0, 0.002)


def scene_shapes(arm: TeleopSettings) -> Iterator[Shape]:
    side, workspace = arm.side, arm.workspace
    low_m, high_m = np.array(workspace.min_m), np.array(workspace.max_m)
    yield _shape(side, "workspace", "box_edges", (low_m + high_m) / 2, high_m - low_m, _WORKSPACE)

    if keep_out := workspace.keep_out:
        # By default it is 6 m high. Only the part at the workspace's height matters.
        bottom_m, top_m = max(keep_out.z_min_m, low_m[2]), min(keep_out.z_max_m, high_m[2])
        if bottom_m < top_m:
            centre_m = np.array([*keep_out.centre_m, (bottom_m + top_m) / 2])
            size_m = np.array([2 * keep_out.radius_m, 2 * keep_out.radius_m, top_m - bottom_m])
            yield _shape(side, "keep_out", "cylinder", centre_m, size_m, _KEEP_OUT)

    if arm.has_mounting_surface:
        yield _obstacle(side, "mounting_surface", MOUNTING_SURFACE, _SURFACE)
    for name, obstacle in arm.obstacles.items():
        yield _obstacle(side, f"obstacles/{name}", obstacle, _OBSTACLE)


def _obstacle(side: str, name: str, obstacle: Obstacle, rgba: tuple[float, ...]) -> Shape:
    if obstacle.shape == "plane":
        # A square about the plane's nearest point to the base. Its thickness is on the forbidden side.
        rotation = rotation_from_z(np.array(obstacle.normal))
        normal = rotation[:, 2]
        centre_m = normal * (normal @ np.array(obstacle.point_m) - _PLANE_SIZE_M[2] / 2)
        return _shape(side, name, "box", centre_m, np.array(_PLANE_SIZE_M), rgba, rotation)
    diameter_m = 2 * (obstacle.radius_m or 0)
    size_m = np.array(obstacle.size_m or (diameter_m, diameter_m, obstacle.length_m))
    rotation = from_rpy_deg(*obstacle.rpy_deg or (0, 0, 0))
    return _shape(side, name, obstacle.shape, np.array(obstacle.centre_m), size_m, rgba, rotation)


def _shape(
    side: str,
    name: str,
    kind: ShapeKind,
    centre_m: Array,
    size_m: Array,
    rgba: tuple[float, ...],
    rotation: Array = ORIGIN.rotation,
) -> Shape:
    return Shape(
        name=f"{side}/{name}",
        kind=kind,
        parent=arm_frame(side, BASE_LINK),
        position_m=centre_m.tolist(),
        quaternion_xyzw=to_quaternion(rotation),
        size_m=size_m.tolist(),
        rgba=rgba,
    )
