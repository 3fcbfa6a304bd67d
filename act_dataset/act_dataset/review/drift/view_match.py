"""How far a camera turned between two pictures: corners are found again, and most must agree on one rotation."""

import itertools
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Array = NDArray[Any]

# Lengths are in pixels of the reduced picture.
_LONG_SIDE = 160
_PATCH, _SEARCH_RADIUS, _CELL = 15, 24, 14
_CORNERS_AT_ONCE = 8  # more would leave the cache, and cost fresh memory each time
_AGREE_PX = 1.0
_RANSAC_TRIALS = 40
_MIN_CORNER = 0.3
_MIN_CORRELATION = 0.8
_MIN_AGREEING, _MIN_AGREEING_SHARE = 8, 0.2
_USUAL_FOCAL_LENGTH = 0.75  # In picture widths, for a file with no intrinsics: a view 67 degrees wide.


@dataclass(frozen=True, eq=False)
class View:
    grey: NDArray[np.uint8]
    """Reduced, which also averages the sensor's noise away."""
    size: tuple[int, int]
    """With `pinhole` (fx, fy, cx, cy), of the full picture."""
    pinhole: Array
    calibrated: bool

    @classmethod
    def of(cls, rgb: NDArray[np.uint8], pinhole: Array | None) -> "View":
        picture = Image.fromarray(rgb).convert("L")
        width, height = size = picture.size
        picture.thumbnail((_LONG_SIDE, _LONG_SIDE), Image.Resampling.BOX, reducing_gap=None)
        grey = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.7)))
        guess = np.array([*[_USUAL_FOCAL_LENGTH * max(size)] * 2, (width - 1) / 2, (height - 1) / 2])
        return cls(grey, size, guess if pinhole is None else pinhole, pinhole is not None)

    @property
    def scale(self) -> float:
        return max(self.size) / int(max(self.grey.shape))

    def rays(self, points: Array) -> Array:
        """Unit vectors, with x to the right, y down and z ahead, through points (x, y) of the reduced picture."""
        flat = ((points + 0.5) * self.scale - 0.5 - self.pinhole[2:]) / self.pinhole[:2]
        rays = np.column_stack([flat, np.ones(len(flat))])
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))

    def has_detail(self) -> bool:
        return len(list(_corners(self.grey))) >= _MIN_AGREEING

    def shift_px(self, turn: Array) -> float:
        """How far that turn moves the typical point of the full picture."""
        shares = np.array(list(itertools.product(np.linspace(0.1, 0.9, 5), repeat=2)))
        rays = self.rays(shares * self.grey.shape[::-1])
        before, after = (each[:, :2] / each[:, 2:] * self.pinhole[:2] for each in (rays, rays @ turn))
        return float(np.median(np.linalg.norm(after - before, axis=1)))


def angle_deg(turn: Array) -> float:
    from scipy.spatial.transform import Rotation  # Here, since the workers that only read episodes do not need it.

    return math.degrees(Rotation.from_matrix(turn).magnitude())


def turn_between(before: View, after: View) -> Array | None:
    """The later camera's axes in the earlier one's frame, or None if too little of the scene is found again."""
    corners = list(_corners(before.grey))
    scores = _correlations(before.grey, after.grey, corners)
    pairs = [(corner, found) for corner, each in zip(corners, scores, strict=True) if (found := _best(each, *corner))]
    needed = max(_MIN_AGREEING, _MIN_AGREEING_SHARE * len(corners), len(pairs) / 3)
    if len(pairs) < needed:
        return None
    old, new = (
        view.rays(np.array(points)) for view, points in zip((before, after), zip(*pairs, strict=True), strict=True)
    )
    tolerance = _AGREE_PX * before.scale / before.pinhole[0]

    def agreeing(turn: Array) -> Array:
        return np.asarray(np.linalg.norm(new @ turn.T - old, axis=1) < tolerance)

    def refined(turn: Array) -> tuple[Array, int]:
        for _ in range(4):
            if (chosen := agreeing(turn)).sum() > 2:
                turn = _best_rotation(old[chosen], new[chosen])
        return turn, int(agreeing(turn).sum())

    # An arm or a plant can move and outvote the background. If the background did not move, the camera did not.
    still, still_votes = refined(np.eye(3))
    if still_votes >= max(needed, len(pairs) / 2):  # No other rotation could get twice these votes.
        return still
    # RANSAC: each guess is fitted to two corners, and the guess that most corners agree with is refined.
    samples = np.random.default_rng(0).integers(len(old), size=(_RANSAC_TRIALS, 2))
    guesses = (_best_rotation(old[two], new[two]) for two in samples)
    best, votes = refined(max(guesses, key=lambda turn: int(agreeing(turn).sum())))
    if still_votes >= max(needed, votes / 2):
        return still
    return best if votes >= needed else None


def _best_rotation(old: Array, new: Array) -> Array:
    """The rotation matrix that best maps the rays `new` onto the rays `old`."""
    from scipy.spatial.transform import Rotation

    with warnings.catch_warnings():
        # Two parallel rays do not fix a rotation. Such a guess gets few votes, so the warning is of no use.
        warnings.simplefilter("ignore", UserWarning)
        return np.asarray(Rotation.align_vectors(old, new)[0].as_matrix())


def _patch_sums(values: Array) -> Array:
    for _ in range(2):
        totals = np.cumsum(values, axis=0)
        values = totals[_PATCH - 1 :].copy()
        values[1:] -= totals[:-_PATCH]
        values = values.T
    return values


def _corner_strength(grey: Array) -> Array:
    """How much each patch varies in its flattest direction. An edge, which could slide, has none."""
    down, across = np.gradient(grey.astype(np.float32))
    xx, yy, xy = (_patch_sums(a * b) for a, b in ((across, across), (down, down), (across, down)))
    total, spread = xx + yy, np.hypot(xx - yy, 2 * xy)
    return np.where(spread > 0.9 * total, 0, (total - spread) / (2 * _PATCH**2))


def _corners(grey: Array) -> Iterator[tuple[int, int]]:
    """The middle (x, y) of the strongest patch in each cell, so that no one object has all the votes."""
    if min(grey.shape) <= _PATCH:
        return
    strength = _corner_strength(grey)
    for top, left in itertools.product(*(range(0, length, _CELL) for length in strength.shape)):
        cell = strength[top : top + _CELL, left : left + _CELL]
        if cell.max() > _MIN_CORNER:
            row, column = divmod(int(cell.argmax()), cell.shape[1])
            yield left + column + _PATCH // 2, top + row + _PATCH // 2


def _correlations(before: Array, after: Array, corners: list[tuple[int, int]]) -> Iterator[Array]:
    """For each corner, how well its patch fits at each shift. Normalised, which ignores brightness and contrast."""
    if not corners:
        return
    side, shifts = _PATCH + 2 * _SEARCH_RADIUS, 2 * _SEARCH_RADIUS + 1
    padded, shape = np.pad(after, _SEARCH_RADIUS, "edge").astype(float), (side + 1, side + 1)
    spread = np.sqrt(_patch_sums(padded**2) - _patch_sums(padded) ** 2 / _PATCH**2 + 1)
    windows = [
        sliding_window_view(picture.astype(np.float32), (size, size))
        for picture, size in ((before, _PATCH), (padded, side), (spread, shifts))
    ]
    for start in range(0, len(corners), _CORNERS_AT_ONCE):
        lefts, tops = np.transpose(corners[start : start + _CORNERS_AT_ONCE]) - _PATCH // 2
        patches, areas, spreads = (each[tops, lefts] for each in windows)
        patches -= patches.mean(axis=(1, 2), keepdims=True)
        patches /= np.sqrt((patches**2).sum(axis=(1, 2), keepdims=True) + 1)
        products = np.fft.irfft2(np.fft.rfft2(areas, shape) * np.fft.rfft2(patches, shape).conj())
        yield from products[:, :shifts, :shifts] / spreads


def _best(scores: Array, x: int, y: int) -> tuple[float, float] | None:
    """Where the patch around (x, y) went."""
    row, column = divmod(int(scores.argmax()), len(scores))
    if scores[row, column] < _MIN_CORRELATION or {row, column} & {0, 2 * _SEARCH_RADIUS}:
        return None
    across, down = _peak(*scores[row, column - 1 : column + 2]), _peak(*scores[row - 1 : row + 2, column])
    return x + column - _SEARCH_RADIUS + float(across), y + row - _SEARCH_RADIUS + float(down)


def _peak(before: float, top: float, after: float) -> float:
    return (after - before) / max(2 * (2 * top - before - after), 1e-9)
