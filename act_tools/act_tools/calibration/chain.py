"""The chain of transforms in hand-eye calibration, and the fit of its two unknown transforms.

The camera is fixed to one end of the arm, its mount, and the board to the other, its holder. In each image
    mount_in_holder @ camera_in_mount @ board_in_camera = board_in_holder
where the first is the arm's pose (or its inverse, if the camera is on the base) and the third is measured in the image.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import approx_fprime, least_squares
from scipy.spatial.transform import Rotation

from act_tools.calibration.board import Corners
from act_tools.calibration.lens import Lens, rigid
from xr_rm_teleop.control.geometry import Array, length

_TRIALS, _TRIAL_VIEWS = 60, 4
_MAX_REWEIGHTINGS = 20
_TOLERANCE = 1e-6  # radians and metres
_DIFFERENCE_STEP = 1e-6
_MIN_ARM_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class BoardView:
    corners: Corners
    board_in_camera: Array
    mount_in_holder: Array


@dataclass(frozen=True, eq=False)
class Chain:
    camera_in_mount: Array
    board_in_holder: Array
    scale: float = 1.0
    """The board's real size over its stated one."""

    def expected_board_pose(self, view: BoardView) -> Array:
        """The board's pose in the camera frame, predicted from the arm's pose."""
        pose: Array = np.linalg.inv(view.mount_in_holder @ self.camera_in_mount) @ self.board_in_holder
        return rigid(pose[:3, :3], pose[:3, 3] / self.scale)

    def offsets(self, board_views: Sequence[BoardView]) -> Array:
        """For each view, from the measured board to the expected one: a rotation vector, then its centre's shift."""
        expected = np.array([self.expected_board_pose(view) for view in board_views])
        measured = np.array([view.board_in_camera for view in board_views])
        centres = np.array([[*view.corners.on_board_m.mean(axis=0), 1] for view in board_views])
        rotations = Rotation.from_matrix(expected[:, :3, :3] @ measured[:, :3, :3].transpose(0, 2, 1))
        shifts_m = (expected - measured)[:, :3] @ centres[..., None]
        return np.hstack([rotations.as_rotvec(), shifts_m[..., 0]])

    def residual(self, view: BoardView) -> tuple[float, float]:
        """The offset's size, in millimetres and degrees."""
        offset = self.offsets([view])[0]
        return 1000 * length(offset[3:]), float(np.degrees(length(offset[:3])))

    def gap_mm(self, view: BoardView) -> float:
        """The mean distance in space between the measured corners and the expected ones."""
        apart = self.expected_board_pose(view) - view.board_in_camera
        return 1000 * float(np.linalg.norm(view.corners.on_board_m @ apart[:3, :3].T + apart[:3, 3], axis=1).mean())

    def perturbed(self, step: Array) -> "Chain":
        """`step` is the camera's rotation vector and shift, the same for the board, and optionally a scale change."""
        camera = rigid(Rotation.from_rotvec(step[0:3]).as_matrix(), step[3:6])
        board = rigid(Rotation.from_rotvec(step[6:9]).as_matrix(), step[9:12])
        scale = self.scale + float(step[12]) if len(step) > 12 else self.scale
        return Chain(self.camera_in_mount @ camera, self.board_in_holder @ board, scale)


def consensus(board_views: Sequence[BoardView]) -> Chain | None:
    """The closed-form answer that most images agree with, so that a few wrong poses cannot skew it."""
    generator = random.Random(0)
    trials = [board_views, *(generator.sample(board_views, _TRIAL_VIEWS) for _ in range(_TRIALS))]
    chains = filter(None, map(_closed_form, trials))
    return min(chains, key=lambda chain: float(np.median([chain.gap_mm(each) for each in board_views])), default=None)


def consensus_correction(count: int) -> float:
    """By how much the median gap of `consensus` understates the noise in `count` images.

    The answer was chosen for its small median, so it fits half of the images too well and the rest too badly.
    This is the small-sample factor of least median of squares (Rousseeuw and Leroy).
    """
    return 1 + 5 / (count - _TRIAL_VIEWS)


def _closed_form(board_views: Sequence[BoardView]) -> Chain | None:
    arm, seen = [each.mount_in_holder for each in board_views], [each.board_in_camera for each in board_views]
    try:
        rotation, position = cv2.calibrateHandEye(
            [pose[:3, :3] for pose in arm],
            [pose[:3, 3].copy() for pose in arm],
            [pose[:3, :3] for pose in seen],
            [pose[:3, 3].copy() for pose in seen],
            method=cv2.CALIB_HAND_EYE_PARK,
        )
    except cv2.error:  # These poses differ too little in rotation.
        return None
    camera = rigid(np.asarray(rotation, float), np.asarray(position, float).ravel())
    if not np.isfinite(camera).all() or abs(np.linalg.det(camera) - 1) > 1e-3:
        return None
    boards = np.array(arm) @ camera @ np.array(seen)
    mean_rotation = Rotation.from_matrix(boards[:, :3, :3]).mean()
    return Chain(camera, rigid(mean_rotation.as_matrix(), boards[:, :3, 3].mean(axis=0)))


def refine(chain: Chain, board_views: Sequence[BoardView], lens: Lens, free_scale: bool = False) -> tuple[Chain, Array]:
    """Minimise the weighted offsets. Returns the chain, and the standard error of each number of `perturbed`.

    An offset has two causes: the image, which measures depth and tilt far worse than the rest, and the arm.
    Minimising pixel errors alone would assume an exact arm. The arm's noise is estimated from the offsets,
    so the fit is repeated until the weights settle (iteratively reweighted least squares).
    """
    image_covariances = np.array([_image_covariance(view, lens) for view in board_views])
    no_step = np.zeros(13 if free_scale else 12)
    for _ in range(_MAX_REWEIGHTINGS):
        whitening = _whitening(chain.offsets(board_views), image_covariances)
        fit = least_squares(_weighted_offsets, no_step, x_scale="jac", args=(chain, board_views, whitening))
        chain = chain.perturbed(fit.x)
        if np.abs(fit.x).max() < _TOLERANCE:
            break
    count = len(board_views)
    return chain, _jackknife_standard_errors(fit.jac.reshape(count, 6, -1), fit.fun.reshape(count, 6, 1))


def _weighted_offsets(step: Array, chain: Chain, board_views: Sequence[BoardView], whitening: Array) -> Array:
    return (whitening @ chain.perturbed(step).offsets(board_views)[..., None]).ravel()


def _whitening(offsets: Array, image_covariances: Array) -> Array:
    """For each view, the matrix that gives its offset unit covariance."""
    # The arm's share is what the images do not explain: one variance for rotations, and one for shifts.
    unexplained = offsets**2 - image_covariances.diagonal(axis1=1, axis2=2)
    arm_variances = unexplained.reshape(-1, 2, 3).mean(axis=(0, 2)).clip(_MIN_ARM_VARIANCE)
    covariances = image_covariances + np.diag(arm_variances.repeat(3))
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariances)), float)


def _jackknife_standard_errors(jacobians: Array, residuals: Array) -> Array:
    """From how far the solution would move, by one Gauss-Newton step, if each view in turn were left out."""
    transposed = jacobians.transpose(0, 2, 1)
    hessians, gradients = transposed @ jacobians, transposed @ residuals
    steps = np.linalg.pinv(hessians.sum(axis=0) - hessians) @ (gradients.sum(axis=0) - gradients)
    return np.asarray(np.sqrt((len(jacobians) - 1) * np.var(steps[..., 0], axis=0)))


def _image_covariance(view: BoardView, lens: Lens) -> Array:
    """The covariance of an offset, from the scatter of this image's corners alone."""
    corners, measured = view.corners, view.board_in_camera
    points = corners.on_board_m @ measured[:3, :3].T + measured[:3, 3]

    def pixels_after(offset: Array) -> Array:
        return lens.project(points + np.cross(offset[:3], points - points.mean(axis=0)) + offset[3:]).ravel()

    jacobian = approx_fprime(np.zeros(6), pixels_after, _DIFFERENCE_STEP)
    errors_px = lens.reprojection_errors_px(corners, measured)
    pixel_variance = np.sum(errors_px**2) / (errors_px.size - 6)
    return np.asarray(pixel_variance * np.linalg.pinv(jacobian.T @ jacobian), float)
