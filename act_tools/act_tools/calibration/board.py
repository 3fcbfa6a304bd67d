"""The ChArUco board: its printed page, and its corners in an image."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from act_lifecycle.errors import Refusal
from act_tools.calibration.choices import PAPERS_MM
from xr_rm_teleop.control.geometry import Array

Grey = NDArray[np.uint8]
MIN_CORNERS = 8
_MARGIN_MM = 14  # Room for the caption, inside what printers leave blank.
_RULER_MM = 100


@dataclass(frozen=True, eq=False)
class Corners:
    """Those seen in one image. Pixel (0, 0) is the middle of the top left pixel."""

    ids: NDArray[np.int32]
    on_board_m: Array
    pixels: Array
    symmetry: int = 1
    """How many turns of the board in its plane look alike. The image cannot tell which of them it shows."""

    def shift_px(self, other: "Corners") -> float:
        """How far the corners that both hold have moved, on average."""
        _, mine, theirs = np.intersect1d(self.ids, other.ids, return_indices=True)
        return float(np.linalg.norm(self.pixels[mine] - other.pixels[theirs], axis=1).mean()) if mine.size else np.inf


class Pattern(Protocol):
    """A flat print of known size. As text, it is the options that describe it."""

    square_mm: float
    not_found: str
    """Why an image is dropped when `find` gives None."""

    def find(self, image: Grey) -> Corners | None: ...


class Board:
    """Its frame starts at the top left of the print: x to the right, y down, z into the paper."""

    not_found = f"fewer than {MIN_CORNERS} corners of the board show"

    def __init__(
        self,
        squares: tuple[int, int] = (7, 5),
        square_mm: float = 35.0,
        marker_mm: float | None = None,
        dictionary: str = "4X4_250",
    ) -> None:
        self.squares, self.square_mm, self.marker_mm = squares, square_mm, marker_mm or 0.75 * square_mm
        self.dictionary = dictionary.upper().removeprefix("DICT_")
        if not 0.4 <= self.marker_mm / square_mm <= 0.9:
            raise Refusal(f"--marker-mm is {marker_mm:g}; it must be 0.4 to 0.9 of the {square_mm:g} mm square")
        markers = aruco_dictionary(dictionary)
        if (needed := squares[0] * squares[1] // 2) > len(markers.bytesList):
            raise Refusal(f"the board needs {needed} markers, more than {dictionary} has; use --dictionary 5X5_1000")
        self._board = cv2.aruco.CharucoBoard(squares, square_mm / 1000, self.marker_mm / 1000, markers)
        self._detector = cv2.aruco.CharucoDetector(self._board)

    def __str__(self) -> str:
        return (
            f"--squares {self.squares[0]}x{self.squares[1]} --square-mm {self.square_mm:g} "
            f"--marker-mm {self.marker_mm:g} --dictionary {self.dictionary}"
        )

    def picture(self, square_px: int) -> Grey:
        """With no margin."""
        return np.asarray(
            self._board.generateImage((self.squares[0] * square_px, self.squares[1] * square_px)), np.uint8
        )

    def find(self, image: Grey) -> Corners | None:
        """None unless enough corners show to fix the board's pose."""
        pixels, ids, _, _ = self._detector.detectBoard(image)
        if ids is None or len(ids) < MIN_CORNERS or self._board.checkCharucoCornersCollinear(ids):
            return None
        ids = np.asarray(ids, np.int32).ravel()
        on_board_m = np.asarray(self._board.getChessboardCorners(), float).reshape(-1, 3)[ids]
        clear_mm = (self.square_mm - self.marker_mm) / 2
        return Corners(ids, on_board_m, refine_corners(image, on_board_m, pixels, clear_mm))


def aruco_dictionary(name: str) -> "cv2.aruco.Dictionary":
    constant = f"DICT_{name.upper().removeprefix('DICT_')}"
    if not hasattr(cv2.aruco, constant):
        raise Refusal(f"--dictionary is {name!r}; use an OpenCV name such as 4X4_250 or APRILTAG_36H11")
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, constant))


def refine_corners(image: Grey, on_board_m: Array, pixels: NDArray[np.generic], clear_mm: float) -> Array:
    """Locate corners to a fraction of a pixel. `clear_mm` is how far around each one the print has no other detail.

    OpenCV's releases disagree by half a pixel on where a ChArUco corner is. They agree after this refinement.
    """
    rough = np.array(pixels, np.float32).reshape(-1, 2)
    apart_px, apart_m = (np.linalg.norm(each[:, None] - each, axis=2) for each in (rough, on_board_m))
    px_per_mm = float(np.min(apart_px[apart_m > 0] / apart_m[apart_m > 0])) / 1000
    half_px = int(np.clip(px_per_mm * clear_mm, 2, 12))
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.001)
    return np.asarray(cv2.cornerSubPix(image, rough, (half_px, half_px), (-1, -1), until), float).reshape(-1, 2)


def write_pdf(board: Board, paper: str, path: Path) -> None:
    """The board on a page, at true size."""
    if path.suffix.lower() != ".pdf":
        raise Refusal(f"{path}: the board is a PDF, which keeps its size in print; end the name in .pdf")
    long_mm, short_mm = PAPERS_MM[paper]
    landscape = board.squares[0] >= board.squares[1]
    page_mm = np.array((long_mm, short_mm) if landscape else (short_mm, long_mm))
    if board.square_mm > (most_mm := np.min((page_mm - 2 * _MARGIN_MM) / board.squares)):
        raise Refusal(
            f"{board.squares[0]}x{board.squares[1]} squares of {board.square_mm:g} mm do not fit on {paper}; "
            f"use --square-mm {int(most_mm)} at most, fewer --squares, or a larger --paper"
        )
    # The resolution follows from the square, so that no edge is rounded to a pixel.
    square_px = 8 * round(board.square_mm * 3)
    px_per_mm = square_px / board.square_mm
    width, height = np.rint(page_mm * px_per_mm).astype(int).tolist()
    page, picture = np.full((height, width), 255, np.uint8), board.picture(square_px)
    top, left = (height - picture.shape[0]) // 2, (width - picture.shape[1]) // 2
    page[top : top + picture.shape[0], left : left + picture.shape[1]] = picture

    def px(mm: float) -> int:
        return round(mm * px_per_mm)

    def write(text: str, x_mm: float, y: int) -> None:
        cv2.putText(page, text, (px(x_mm), y), cv2.FONT_HERSHEY_SIMPLEX, px_per_mm / 11, (0,), px(0.2))

    write(str(board), _MARGIN_MM, px(9))
    page[height - px(9) : height - px(7.5), px(_MARGIN_MM) : px(_MARGIN_MM) + px(_RULER_MM)] = 0
    write(f"{_RULER_MM} mm when printed at actual size", _MARGIN_MM + _RULER_MM + 3, height - px(7))
    Image.fromarray(page > 127).save(path, "PDF", resolution=px_per_mm * 25.4, title=f"ChArUco board {board}")
