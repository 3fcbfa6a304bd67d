"""The loop that hand-eye calibration closes, and the fit that closes it.

The camera is fixed to one end of the arm, its mount, and the board to the other, its holder. In each image
    mount_in_holder @ camera_in_mount @ board_in_camera = board_in_holder
where the first is the arm's pose (or its inverse, if the camera is on the base) and the third is seen.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from act_tools.calibration.board import Corners
from act_tools.calibration.lens import Lens, rigid
from xr_rm_teleop.control.geometry import Array, from_rotation_vector, length, rotation_vector

_TRIALS, _TRIAL_VIEWS = 60, 4
_PROBE = 1e-6


@dataclass(frozen=True, eq=False)
class Sighting:
    corners: Corners
    board_in_camera: Array
    mount_in_holder: Array


@dataclass(frozen=True, eq=False)
class Chain:
    camera_in_mount: Array
    board_in_holder: Array
    scale: float = 1.0
    """The board's real size over its stated one."""

    def expects(self, sighting: Sighting) -> Array:
        """The board in the camera, going by the arm."""
        pose: Array = np.linalg.inv(sighting.mount_in_holder @ self.camera_in_mount) @ self.board_in_holder
        return rigid(pose[:3, :3], pose[:3, 3] / self.scale)

    def offset(self, sighting: Sighting) -> Array:
        """From the board as seen to the board as expected: a turn about its middle, then a shift."""
        expected, seen = self.expects(sighting), sighting.board_in_camera
        middle = np.append(sighting.corners.on_board_m.mean(axis=0), 1)
        return np.append(rotation_vector(expected[:3, :3] @ seen[:3, :3].T), (expected - seen)[:3] @ middle)

    def residual(self, sighting: Sighting) -> tuple[float, float]:
        """The offset's size, in millimetres and degrees."""
        offset = self.offset(sighting)
        return 1000 * length(offset[3:]), float(np.degrees(length(offset[:3])))

    def gap_mm(self, sighting: Sighting) -> float:
        """Both residuals in one: how far off the corners are in space."""
        apart = self.expects(sighting) - sighting.board_in_camera
        return 1000 * float(np.linalg.norm(sighting.corners.on_board_m @ apart[:3, :3].T + apart[:3, 3], axis=1).mean())

    def nudged(self, step: Array) -> "Chain":
        """By a turn and a shift of the camera, the same of the board, and perhaps a change of scale."""
        camera, board = (rigid(from_rotation_vector(step[at : at + 3]), step[at + 3 : at + 6]) for at in (0, 6))
        return Chain(self.camera_in_mount @ camera, self.board_in_holder @ board, self.scale + float(step[12:].sum()))


def consensus(sightings: Sequence[Sighting]) -> Chain | None:
    """The closed-form answer that most images agree with, so that a few wrong poses cannot skew it."""
    draw = random.Random(0)
    trials = [sightings, *(draw.sample(sightings, _TRIAL_VIEWS) for _ in range(_TRIALS))]
    chains = filter(None, map(_closed_form, trials))
    return min(chains, key=lambda chain: float(np.median([chain.gap_mm(each) for each in sightings])), default=None)


def _closed_form(sightings: Sequence[Sighting]) -> Chain | None:
    arm, seen = [each.mount_in_holder for each in sightings], [each.board_in_camera for each in sightings]
    try:
        rotation, position = cv2.calibrateHandEye(
            [pose[:3, :3] for pose in arm],
            [pose[:3, 3].copy() for pose in arm],
            [pose[:3, :3] for pose in seen],
            [pose[:3, 3].copy() for pose in seen],
            method=cv2.CALIB_HAND_EYE_PARK,
        )
    except cv2.error:  # These few do not turn enough.
        return None
    camera = rigid(np.asarray(rotation, float), np.asarray(position, float).ravel())
    if not np.isfinite(camera).all() or abs(np.linalg.det(camera) - 1) > 1e-3:
        return None
    mean = np.mean(np.array(arm) @ camera @ np.array(seen), axis=0)
    left, _, right = np.linalg.svd(mean[:3, :3])
    return Chain(camera, rigid(left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right, mean[:3, 3]))


def refine(chain: Chain, sightings: Sequence[Sighting], lens: Lens, free_scale: bool = False) -> tuple[Chain, Array]:
    """The chain with the least weighted offsets, and the standard error of each number that `nudged` takes.

    An offset has two causes: the image, which tells depth and tilt far worse than the rest, and the arm.
    Minimising pixels alone would take the arm for exact. The errors come from leaving out each image in turn.
    """
    probes = _PROBE * np.eye(13 if free_scale else 12)
    of_images = np.array([_image_covariance(each, lens) for each in sightings])
    for _ in range(20):
        offsets, *probed = (np.array([*map(one.offset, sightings)]) for one in (chain, *map(chain.nudged, probes)))
        slopes = np.stack([(each - offsets) / _PROBE for each in probed], axis=1)
        # The arm's share is whatever the images do not explain: one variance for turns, one for shifts.
        unexplained = (offsets**2 - of_images.diagonal(axis1=1, axis2=2)).reshape(-1, 2, 3).mean(axis=(0, 2))
        weighted = slopes @ np.linalg.inv(of_images + np.diag(unexplained.clip(1e-12).repeat(3)))
        normals, gradients = weighted @ slopes.transpose(0, 2, 1), weighted @ offsets[..., None]
        normal, gradient = normals.sum(axis=0), gradients.sum(axis=0)
        step = -(np.linalg.pinv(normal) @ gradient).ravel()
        chain = chain.nudged(step)
        if np.abs(step).max() < 1e-6:
            break
    without_each = np.linalg.pinv(normal - normals) @ (gradient - gradients)
    return chain, np.sqrt((len(sightings) - 1) * np.var(without_each[..., 0], axis=0))


def _image_covariance(sighting: Sighting, lens: Lens) -> Array:
    """Of an offset, from the scatter of this image's corners alone."""
    corners, seen = sighting.corners, sighting.board_in_camera
    points = corners.on_board_m @ seen[:3, :3].T + seen[:3, 3]
    moved = (points + np.cross(step[:3], points - points.mean(axis=0)) + step[3:] for step in _PROBE * np.eye(6))
    slopes = (np.array([*map(lens.project, moved)]) - lens.project(points)).reshape(6, -1) / _PROBE
    misses = lens.misses_px(corners, seen)
    return np.asarray(np.sum(misses**2) / (misses.size - 6) * np.linalg.pinv(slopes @ slopes.T), float)
