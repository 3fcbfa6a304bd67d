"""Composes tf messages with SciPy, which shares no code with the publisher."""

import numpy as np
from scipy.spatial.transform import Rotation


def matrix(position, orientation):
    result = np.eye(4)
    result[:3, :3] = Rotation.from_quat([getattr(orientation, part) for part in "xyzw"]).as_matrix()
    result[:3, 3] = position.x, position.y, position.z
    return result


def lookup(transforms, base, frame):
    """The pose of `frame` in its ancestor `base`."""
    by_child, pose = {stamped.child_frame_id: stamped for stamped in transforms}, np.eye(4)
    while frame != base:
        stamped = by_child[frame]
        pose, frame = matrix(stamped.transform.translation, stamped.transform.rotation) @ pose, stamped.header.frame_id
    return pose


def difference(pose, other):
    """Metres and radians."""
    turn = Rotation.from_matrix(pose[:3, :3].T @ other[:3, :3])
    return np.linalg.norm(pose[:3, 3] - other[:3, 3]), turn.magnitude()


def stamp_ns(stamped):
    return stamped.header.stamp.sec * 10**9 + stamped.header.stamp.nanosec
