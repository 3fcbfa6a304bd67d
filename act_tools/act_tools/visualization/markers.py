"""The scene and the target as markers."""

import itertools
from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Quaternion, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from act_lifecycle.interfaces.frames import BASE_LINK, arm_frame
from act_tools.visualization.plan import Shape

TARGET_LIFETIME_NS = 300_000_000
"""A viewer removes the target this long after the last one, also if the rig has stopped."""

_LINE_WIDTH_M = 0.004
_TARGET_DIAMETER_M = 0.025
_TARGET_AXIS_M = 0.07
_FREE, _HELD_BACK = (0.2, 0.9, 0.9, 0.8), (1.0, 0.2, 0.2, 0.8)
_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def xyz(kind: Any, values: Sequence[float]) -> Any:
    """A Point, Vector3 or Quaternion."""
    return kind(**dict(zip("xyzw", map(float, values), strict=False)))


def scene_markers(shapes: Sequence[Shape], stamp: Any) -> MarkerArray:
    markers = [Marker(action=Marker.DELETEALL)]  # a viewer may still show the obstacles of an earlier run
    for shape in shapes:
        if shape["kind"] == "box_edges":
            marker = _lines(shape["name"], _box_edges(shape["size_m"]))
        else:
            kind = Marker.CUBE if shape["kind"] == "box" else Marker.CYLINDER
            marker = Marker(ns=shape["name"], type=kind, scale=xyz(Vector3, shape["size_m"]))
        marker.color = _colour(shape["rgba"])
        marker.pose.position = xyz(Point, shape["position_m"])
        marker.pose.orientation = xyz(Quaternion, shape["quaternion_xyzw"])
        markers.append(_in_frame(marker, shape["parent"], stamp))
    return MarkerArray(markers=markers)


def target_markers(side: str, sample: Any) -> MarkerArray:
    """A ball and axes at the pose that the source asks for."""
    name = f"{side}/target"
    ball = Marker(ns=name, id=1, type=Marker.SPHERE, scale=xyz(Vector3, [_TARGET_DIAMETER_M] * 3))
    axes = _lines(name, [[part * length_m for part in axis] for axis in _AXES for length_m in (0, _TARGET_AXIS_M)])
    axes.colors = [_colour((*axis, 1.0)) for axis in _AXES for _ in range(2)]
    for marker in (ball, axes):
        marker.color = _colour(_HELD_BACK if sample.obstacle else _FREE)
        marker.pose, marker.lifetime = sample.tcp_raw_target, Duration(nanosec=TARGET_LIFETIME_NS)
        _in_frame(marker, arm_frame(side, BASE_LINK), sample.header.stamp)
    return MarkerArray(markers=[ball, axes])


def _in_frame(marker: Marker, frame: str, stamp: Any) -> Marker:
    # RViz places an unlocked marker only once, and so loses one that arrives before /tf_static.
    marker.header.frame_id, marker.header.stamp, marker.frame_locked = frame, stamp, True
    return marker


def _lines(name: str, ends_m: Sequence[Sequence[float]]) -> Marker:
    points = [xyz(Point, end_m) for end_m in ends_m]
    return Marker(ns=name, type=Marker.LINE_LIST, scale=Vector3(x=_LINE_WIDTH_M), points=points)


def _box_edges(size_m: Sequence[float]) -> list[Sequence[float]]:
    """Both ends of each edge. An edge joins two corners that differ in one coordinate."""
    corners = itertools.product(*((-length_m / 2, length_m / 2) for length_m in size_m))
    pairs = itertools.combinations(corners, 2)
    return [end for pair in pairs if sum(a != b for a, b in zip(*pair, strict=True)) == 1 for end in pair]


def _colour(rgba: Sequence[float]) -> ColorRGBA:
    return ColorRGBA(**dict(zip("rgba", rgba, strict=True)))
