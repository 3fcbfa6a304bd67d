"""How far the picture moves in each cell of a coarse grid, by Lucas-Kanade optical flow on small grey images."""

import numpy as np
from numpy.typing import NDArray

from act_dataset.evaluation.tracking import Floats
from act_dataset.layouts.table import Image

Greys = NDArray[np.float32]

_SHORT_SIDE = 60  # pixels of a reduced image, at least
_CELL = 12  # pixels of a reduced image
_BLUR, _BACKGROUND_BLUR = 1.3, 6.0  # standard deviations, in those pixels
_DARK_LEVEL = 30.0  # keeps the logarithm from magnifying noise in dark areas
_BLANK_GRADIENT = 0.002  # a cell with less than this relative contrast per pixel reads as still
_BATCH = 32


class ImageMotion:
    """Is given one camera's images in order, and keeps only their motion."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._factor = max(min(size) // _SHORT_SIDE, 1)
        self._height, self._width = (side // self._factor for side in size)
        self._blurs = [
            (_blur_matrix(self._height, sigma), _blur_matrix(self._width, sigma).T)
            for sigma in (_BLUR, _BACKGROUND_BLUR)
        ]
        self._cell_rows, self._cell_columns = _cell_matrix(self._height), _cell_matrix(self._width).T
        self._waiting: list[Greys] = []
        self._flows = [np.zeros((1, len(self._cell_rows) * self._cell_columns.shape[1], 2))]
        self.repeated: list[bool] = []
        """For each image, whether it is the one before again."""

    def add(self, image: Image, *, repeated: bool) -> None:
        self.repeated.append(repeated)
        self._waiting.append(self._reduce(image))
        if len(self._waiting) > _BATCH:
            self._measure_waiting()

    def travel(self) -> Floats:
        """A row for each image: the flow summed up to it, in reduced pixels. Each cell has two columns, x and y."""
        self._measure_waiting()
        flows = np.concatenate(self._flows)
        return np.cumsum(flows.reshape(len(flows), -1), axis=0)

    def _reduce(self, image: Image) -> Greys:
        factor, height, width = self._factor, self._height, self._width
        lines = image[: height * factor, : width * factor].reshape(height, factor, -1)
        summed = lines.sum(axis=1, dtype=np.uint16).astype(np.float32).reshape(height * width, -1)
        grey: Greys = summed @ np.full(3 * factor, 1 / (3 * factor**2), np.float32)
        return grey.reshape(height, width)

    def _measure_waiting(self) -> None:
        if len(self._waiting) > 1 and min(self._height, self._width) > 1:
            self._flows.append(self._flow(np.array(self._waiting)))
        elif len(self._waiting) > 1:
            self._flows.append(np.repeat(self._flows[0], len(self._waiting) - 1, axis=0))
        del self._waiting[:-1]

    def _flow(self, greys: Greys) -> Floats:
        # A change of exposure adds a constant to the logarithm, and subtracting the background removes that.
        logs = np.log(greys + np.float32(_DARK_LEVEL))
        blurred, background = (rows @ logs @ columns for rows, columns in self._blurs)
        detail = blurred - background
        # The gradient of the mean of two images makes the flow belong to the time halfway between them.
        dy, dx = np.gradient((detail[1:] + detail[:-1]) / 2, axis=(1, 2))
        dt = np.diff(detail, axis=0)
        xx, xy, yy, xt, yt = (
            (self._cell_rows @ product @ self._cell_columns).reshape(len(dt), -1).astype(float)
            for product in (dx * dx, dx * dy, dy * dy, dx * dt, dy * dt)
        )
        # The damping keeps the flow along a straight edge, which no image shows, near zero.
        damping = 0.02 * (xx + yy) + _BLANK_GRADIENT**2
        xx, yy = xx + damping, yy + damping
        flow: Floats = np.stack([xy * yt - yy * xt, xy * xt - xx * yt], axis=-1) / (xx * yy - xy**2)[..., None]
        return flow


def _blur_matrix(length: int, sigma: float) -> Greys:
    return _gaussian_means(np.arange(length), length, sigma)


def _cell_matrix(length: int) -> Greys:
    """Cells have soft borders, so that an edge enters and leaves one gradually."""
    count = max(length // _CELL, 1)
    return _gaussian_means((np.arange(count) + 0.5) * length / count - 0.5, length, _CELL / 2)


def _gaussian_means(centres: NDArray[np.number], length: int, sigma: float) -> Greys:
    """A row for each centre: the weights of a mean over `length` pixels."""
    distances = (np.arange(length) - centres[:, None]) / sigma
    weights = np.where(abs(distances) < 4, np.exp(-(distances**2) / 2), 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
