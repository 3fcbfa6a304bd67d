"""Poses and rotations. Quaternions are x, y, z, w. Scalar arithmetic, as this runs in the control cycle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Quaternion = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Pose:
    position: Array
    rotation: Array

    def displacement_to(self, other: "Pose") -> tuple[Array, Array]:
        """The translation and the shortest rotation vector that lead to `other`, in the parent frame."""
        return other.position - self.position, rotation_vector(other.rotation @ self.rotation.T)

    def distance_to(self, other: "Pose") -> tuple[float, float]:
        """Metres and radians."""
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = other.rotation.dot(self.rotation.T).tolist()
        angle = math.atan2(math.hypot(zy - yz, xz - zx, yx - xy), xx + yy + zz - 1)  # twice its sine and cosine
        return math.dist(self.position.tolist(), other.position.tolist()), angle

    def toward(self, other: "Pose", most_m: float, most_rad: float) -> "Pose":
        """As far toward `other` as each limit allows. `other` itself if it is within both."""
        shift, turn = self.displacement_to(other)
        shift_m, turn_rad = length(shift), length(turn)
        if shift_m <= most_m and turn_rad <= most_rad:
            return other
        position = other.position if shift_m <= most_m else self.position + shift * (most_m / shift_m)
        if turn_rad <= most_rad:
            return Pose(position, other.rotation)
        return Pose(position, from_rotation_vector(turn * (most_rad / turn_rad)) @ self.rotation)


ORIGIN = Pose(np.zeros(3), np.eye(3))


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())


def largest(vector: Array) -> float:
    return float(max(map(abs, vector.tolist())))


def from_quaternion(quaternion: Sequence[float]) -> Array:
    x, y, z, w = quaternion
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
        ]
    )


def to_quaternion(rotation: Array) -> Quaternion:
    """The one with w >= 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Each row is the quaternion times four of one of its components; the largest is the best conditioned.
    _, (x, y, z, w) = max(
        (d := 1 + xx - yy - zz, (d, xy + yx, xz + zx, zy - yz)),
        (d := 1 - xx + yy - zz, (xy + yx, d, yz + zy, xz - zx)),
        (d := 1 - xx - yy + zz, (xz + zx, yz + zy, d, yx - xy)),
        (d := 1 + xx + yy + zz, (zy - yz, xz - zx, yx - xy, d)),
    )
    norm = math.copysign(math.hypot(x, y, z, w), w)
    return x / norm, y / norm, z / norm, w / norm


def rotation_vector(rotation: Array) -> Array:
    x, y, z, w = to_quaternion(rotation)
    sine = math.hypot(x, y, z)
    scale = 2 * math.atan2(sine, w) / sine if sine else 0.0
    return np.array([x * scale, y * scale, z * scale])


def from_rotation_vector(vector: Sequence[float] | Array) -> Array:
    x, y, z = map(float, vector)
    angle = math.hypot(x, y, z)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return from_quaternion((x * scale, y * scale, z * scale, math.cos(angle / 2)))


def from_rpy_deg(roll: float, pitch: float, yaw: float) -> Array:
    """About the fixed x, y and z axes in turn, as in URDF."""
    about_x, about_y, about_z = map(from_rotation_vector, np.diag(np.radians([roll, pitch, yaw])))
    return about_z @ about_y @ about_x


def rotation_from_z(direction: Array) -> Array:
    """A rotation that turns the z axis to `direction`."""
    x, y, z = direction.tolist()
    return from_rpy_deg(0, math.degrees(math.atan2(math.hypot(x, y), z)), math.degrees(math.atan2(y, x)))


def to_rpy_deg(rotation: Array) -> tuple[float, float, float]:
    """The inverse of `from_rpy_deg`, also at a pitch of 90 degrees, where roll makes up for whatever yaw is."""
    (xx, xy, xz), (yx, yy, yz), (zx, _, _) = rotation.tolist()
    yaw = math.atan2(yx, xx)
    sine, cosine = math.sin(yaw), math.cos(yaw)
    roll = math.atan2(sine * xz - cosine * yz, cosine * yy - sine * xy)
    return math.degrees(roll), math.degrees(math.atan2(-zx, math.hypot(xx, yx))), math.degrees(yaw)
