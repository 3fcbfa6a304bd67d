"""Prints other than the ChArUco board: a plain chessboard, and a single marker."""

import dataclasses
from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from act_tools.calibration.board import Corners, Grey, aruco_dictionary, refine_corners
from act_tools.calibration.lens import Lens
from xr_rm_teleop.control.geometry import Array, from_rpy_deg


class Chessboard:
    """Its frame starts at an inner corner, with z into the paper. Which corner can differ between images."""

    not_found = "the whole chessboard does not show"

    def __init__(self, squares: tuple[int, int], square_mm: float) -> None:
        self.squares, self.square_mm = squares, square_mm

    def __str__(self) -> str:
        return f"--pattern chessboard --squares {self.squares[0]}x{self.squares[1]} --square-mm {self.square_mm:g}"

    def find(self, image: Grey) -> Corners | None:
        columns, rows = self.squares[0] - 1, self.squares[1] - 1
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
        found, pixels = cv2.findChessboardCorners(image, (columns, rows), flags=flags)
        if not found:
            return None
        grid = np.asarray(pixels, float).reshape(rows, columns, 2)
        if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:  # numbered as if from behind
            grid = grid[::-1]
        on_board_m = np.array([[x, y, 0] for y in range(rows) for x in range(columns)]) * self.square_mm / 1000
        refined = refine_corners(image, on_board_m, grid, self.square_mm / 4)
        return Corners(np.arange(len(refined), dtype=np.int32), on_board_m, refined, 4 if columns == rows else 2)


class Marker:
    """One ArUco marker or AprilTag, whose black square has the side `square_mm`."""

    not_found = "it does not show exactly one marker"

    def __init__(self, square_mm: float, dictionary: str) -> None:
        self.square_mm, self._dictionary = square_mm, dictionary
        markers = aruco_dictionary(dictionary)
        self._cell_mm = square_mm / (markers.markerSize + 2)
        self._detector = cv2.aruco.ArucoDetector(markers)

    def __str__(self) -> str:
        return f"--pattern marker --square-mm {self.square_mm:g} --dictionary {self._dictionary}"

    def find(self, image: Grey) -> Corners | None:
        outlines, _, _ = self._detector.detectMarkers(image)
        if len(outlines) != 1:
            return None
        on_board_m = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]) * self.square_mm / 1000
        pixels = refine_corners(image, on_board_m, outlines[0], self._cell_mm / 2)
        return Corners(np.arange(4, dtype=np.int32), on_board_m, pixels)


def orient_alike(views: Mapping[str, Corners], tools_in_base: Mapping[str, Array], lens: Lens) -> dict[str, Corners]:
    """Give a symmetric board the same frame in every image.

    Between two images the board turns, as the camera sees it, by the same angle as the tool. That holds for either
    mounting and any camera pose, so it shows which of the look-alike turns each image has.
    """
    symmetry = max(each.symmetry for each in views.values())
    if symmetry == 1:
        return dict(views)
    turns = np.array([from_rpy_deg(0, 0, 360 * index / symmetry) for index in range(symmetry)])
    boards = np.array([lens.locate(each)[:3, :3] @ turns for each in views.values()])
    tools = np.array([tools_in_base[name][:3, :3] for name in views])
    board_angles = _angle_rad(np.einsum("iaxy,jbxy->iajb", boards, boards))
    tool_angles = _angle_rad(np.einsum("ixy,jxy->ij", tools, tools))
    mismatch = np.abs(board_angles - tool_angles[:, None, :, None])  # image, its turn, other image, its turn
    images = np.arange(len(views))

    def total_mismatch(choice: NDArray[np.intp]) -> float:
        return float(mismatch[images, choice][:, images, choice].sum())

    # Each image is tried as the reference, since any one may have a wrong pose. Then all images vote on each.
    choice = min(mismatch[:, 0].argmin(axis=2), key=total_mismatch)
    choice = mismatch[images, choice].sum(axis=0).argmin(axis=1)
    return {
        name: dataclasses.replace(each, on_board_m=_turned(each.on_board_m, turn), symmetry=1)
        for (name, each), turn in zip(views.items(), turns[choice], strict=True)
    }


def _angle_rad(traces: Array) -> Array:
    """The angles of rotation matrices, from their traces."""
    return np.asarray(np.arccos(np.clip((traces - 1) / 2, -1, 1)))


def _turned(points_m: Array, turn: Array) -> Array:
    """The points in a frame that is turned about their centre."""
    centre_m = points_m.mean(axis=0)
    return np.asarray((points_m - centre_m) @ turn + centre_m)
