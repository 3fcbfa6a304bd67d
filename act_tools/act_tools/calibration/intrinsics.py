"""Focal length, centre and distortion from images of the board."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from act_lifecycle.errors import Refusal
from act_tools.calibration.board import Corners
from act_tools.calibration.lens import Lens
from act_tools.calibration.quality import EXCELLENT_PX, outliers, require_small_error, require_views, rms
from xr_rm_teleop.control.geometry import Array

MIN_TILT_DEG = 15.0
MAX_STANDARD_ERROR = 0.01
"""Of fx, fy, cx and cy, as a share of the focal length."""


@dataclass(frozen=True, eq=False)
class LensFit:
    lens: Lens
    error_px: float
    standard_error_px: Array
    """The standard deviations of fx, fy, cx and cy."""
    coverage: float
    """The share of the image inside the corners seen. Beyond it the distortion is a guess."""
    dropped: dict[str, str]


def fit_lens(views: Mapping[str, Corners], size: tuple[int, int]) -> LensFit:
    kept, dropped = dict(views), {}
    while True:
        require_views(kept)
        on_board = [each.on_board_m.astype(np.float32) for each in kept.values()]
        pixels = [each.pixels.astype(np.float32) for each in kept.values()]
        # k3 stays 0: a board seldom reaches the image's corners, and there a free k3 gives large errors.
        _, matrix, distortion, _, _, standard_error, _, errors = cv2.calibrateCameraExtended(
            on_board, pixels, size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
        )
        errors_px = np.asarray(errors, float).ravel()
        if not outliers(errors_px, EXCELLENT_PX).any():
            break
        worst = list(kept)[errors_px.argmax()]  # One at a time, since it skews the errors of the rest.
        dropped[worst] = f"its corners miss by {errors_px.max():.2f} px"
        del kept[worst]

    lens = Lens(size, np.asarray(matrix, float), np.asarray(distortion, float).ravel())
    poses = [lens.locate(each) for each in kept.values()]
    error_px = rms(map(lens.reprojection_errors_px, kept.values(), poses))
    require_small_error(error_px)
    normals = np.array(poses)[:, :3, 2]
    tilt_deg = np.degrees(np.arccos(min(np.min(normals @ normals.T), 1)))
    standard_error_px = np.asarray(standard_error, float).ravel()[:4]
    remedy = "add images with the board nearer, and tilted about 30 degrees up, down, left and right"
    if tilt_deg < MIN_TILT_DEG:
        raise Refusal(f"the board's tilt varies by {tilt_deg:.1f} degrees, need {MIN_TILT_DEG:g}; {remedy}")
    if not (share := standard_error_px.max() / lens.matrix[0, 0]) <= MAX_STANDARD_ERROR:
        raise Refusal(
            f"the lens is uncertain by {share:.1%} of its focal length, limit {MAX_STANDARD_ERROR:.0%}; {remedy}"
        )
    coverage = cv2.contourArea(cv2.convexHull(np.vstack(pixels))) / (size[0] * size[1])
    return LensFit(lens, error_px, standard_error_px, coverage, dropped)
