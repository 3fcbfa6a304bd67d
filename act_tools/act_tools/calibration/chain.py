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
from xr_rm_teleop.geometry import Array, from_rotation_vector, length, rotation_vector

_TRIALS, _TRIAL_VIEWS = 60, 4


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
        pose = np.linalg.solve(sighting.mount_in_holder @ self.camera_in_mount, self.board_in_holder)
        return rigid(pose[:3, :3], pose[:3, 3] / self.scale)

    def residual(self, sighting: Sighting) -> tuple[float, float]:
        """Between the board as expected and as seen: millimetres at its middle, and degrees."""
        expected, seen = self.expects(sighting), sighting.board_in_camera
        middle = np.append(sighting.corners.on_board_m.mean(axis=0), 1)
        turn = rotation_vector(expected[:3, :3].T @ seen[:3, :3])
        return 1000 * length((expected - seen) @ middle), float(np.degrees(length(turn)))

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
    """The chain with the least reprojection error, and the standard error of each number that `nudged` takes.

    The errors come from leaving out each image in turn: the corners of one image share the arm's error,
    so counting them as independent would promise far too much.
    """
    probes = 1e-6 * np.eye(13 if free_scale else 12)
    for _ in range(20):
        chains = [chain, *map(chain.nudged, probes)]
        normals, gradients = [], []
        for each in sightings:
            misses, *probed = (lens.misses_px(each.corners, one.expects(each)).ravel() for one in chains)
            slopes = (np.array(probed) - misses) / 1e-6
            normals.append(slopes @ slopes.T)
            gradients.append(slopes @ misses)
        normal, gradient = np.sum(normals, axis=0), np.sum(gradients, axis=0)
        step = -np.linalg.lstsq(normal, gradient, rcond=None)[0]
        chain = chain.nudged(step)
        if np.abs(step).max() < 1e-6:
            break
    without_each = np.linalg.pinv(normal - np.array(normals)) @ (gradient - np.array(gradients))[..., None]
    return chain, np.sqrt((len(sightings) - 1) * np.var(without_each[..., 0], axis=0))
