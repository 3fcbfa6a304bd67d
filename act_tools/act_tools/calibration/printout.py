"""The board on a page, at true size."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from act_lifecycle.errors import Refusal
from act_tools.calibration.board import Board
from act_tools.calibration.choices import PAPERS_MM

_MARGIN_MM = 14  # Room for the caption, inside what printers leave blank.
_RULER_MM = 100


def write_pdf(board: Board, paper: str, path: Path) -> None:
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
