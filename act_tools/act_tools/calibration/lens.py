"""A camera's intrinsics, and their file: the YAML of ROS's camera_calibration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from act_lifecycle.errors import Refusal
from act_tools.calibration.board import Corners
from act_tools.calibration.documents import read_document, write_document
from xr_rm_teleop.control.geometry import Array

_PLUMB_BOB, _RATIONAL_POLYNOMIAL = "plumb_bob", "rational_polynomial"
_MODELS = (_PLUMB_BOB, _RATIONAL_POLYNOMIAL)


@dataclass(frozen=True, eq=False)
class Lens:
    size: tuple[int, int]
    """Width and height of the images that it holds for."""
    matrix: Array
    distortion: Array
    frame_id: str = ""

    def project(self, in_camera_m: Array) -> Array:
        pixels, _ = cv2.projectPoints(in_camera_m, np.zeros(3), np.zeros(3), self.matrix, self.distortion)
        return np.asarray(pixels, float).reshape(-1, 2)

    def reprojection_errors_px(self, corners: Corners, board_in_camera: Array) -> Array:
        """From each corner as seen to where that pose puts it."""
        return self.project(corners.on_board_m @ board_in_camera[:3, :3].T + board_in_camera[:3, 3]) - corners.pixels

    def locate(self, corners: Corners) -> Array:
        """The board in the camera's optical frame."""
        _, rotation_vector, shift = cv2.solvePnP(corners.on_board_m, corners.pixels, self.matrix, self.distortion)
        return rigid(Rotation.from_rotvec(rotation_vector.ravel()).as_matrix(), np.asarray(shift, float).ravel())


def rigid(rotation: Array, position: Array) -> Array:
    """A pose as a 4x4 matrix."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose


def checked_lens(source: object, size: tuple[int, int], k: Any, model: str, d: Any, frame_id: str) -> Lens:
    """From the fields of a CameraInfo."""
    matrix, distortion = np.array(k, float).reshape(3, 3), np.array(d if len(d) else [0] * 5, float).ravel()
    if model not in _MODELS or distortion.size not in (4, 5, 8):
        raise Refusal(
            f"{source}: {model!r:.40} with {distortion.size} coefficients is not {' or '.join(_MODELS)} "
            "with 4, 5 or 8; run `act calibrate intrinsics`"
        )
    (fx, _, cx), (_, fy, cy), last_row = matrix.tolist()
    usable = min(fx, fy) > 1 and 0 < cx < size[0] and 0 < cy < size[1] and last_row == [0, 0, 1]
    if not (usable and np.isfinite([*matrix.flat, *distortion]).all()):
        raise Refusal(
            f"{source}: fx {fx:g}, fy {fy:g}, cx {cx:g}, cy {cy:g} is no lens; run `act calibrate intrinsics`"
        )
    return Lens(size, matrix, distortion, frame_id)


def read_lens(path: Path) -> Lens:
    document = read_document(path)
    try:
        size = int(document["image_width"]), int(document["image_height"])
        k, d = (document[key]["data"] for key in ("camera_matrix", "distortion_coefficients"))
        model, frame_id = str(document.get("distortion_model", _PLUMB_BOB)), str(document.get("frame_id", ""))
        return checked_lens(path, size, k, model, d, frame_id)
    except (KeyError, TypeError, ValueError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Refusal(f"{path}: {problem}; give the YAML of `act calibrate intrinsics` or camera_calibration") from None


def write_lens(path: Path, lens: Lens, **more: Any) -> None:
    def table(values: Array) -> dict[str, Any]:
        return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}

    document = {
        "image_width": lens.size[0],
        "image_height": lens.size[1],
        "camera_name": lens.frame_id.removesuffix("_optical_frame") or "camera",
        "frame_id": lens.frame_id,
        "camera_matrix": table(lens.matrix),
        "distortion_model": _RATIONAL_POLYNOMIAL if lens.distortion.size > 5 else _PLUMB_BOB,
        "distortion_coefficients": table(lens.distortion[None]),
        "rectification_matrix": table(np.eye(3)),
        "projection_matrix": table(lens.matrix @ np.eye(3, 4)),
    }
    write_document(path, document | more)
