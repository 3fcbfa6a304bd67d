"""What both calibrations ask of their images."""

from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from act_lifecycle.errors import Refusal
from xr_rm_teleop.control.geometry import Array

MIN_VIEWS = 6
EXCELLENT_PX, TRUSTED_PX = 0.5, 1.0
_OUTLIER_MEDIANS = 3.5


def rms(vectors: Iterable[Array]) -> float:
    """Of the lengths of all rows."""
    return float(np.sqrt(np.mean(np.sum(np.vstack(list(vectors)) ** 2, axis=1))))


def grade(error_px: float) -> str:
    if error_px <= EXCELLENT_PX:
        return "excellent"
    return "acceptable" if error_px <= TRUSTED_PX else "untrustworthy"


def outliers(errors: Array, negligible: float, median_correction: float = 1.0) -> NDArray[np.bool_]:
    return errors > max(_OUTLIER_MEDIANS * median_correction * float(np.median(errors)), negligible)


def require_views(views: Collection[object]) -> None:
    if len(views) < MIN_VIEWS:
        raise Refusal(
            f"{len(views)} usable images, need {MIN_VIEWS}; take about 15, with the whole board sharp in each"
        )


def require_small_error(error_px: float) -> None:
    if not error_px <= TRUSTED_PX:
        raise Refusal(
            f"reprojection error {error_px:.2f} px is untrustworthy, limit {TRUSTED_PX:g}; take the images again, "
            "free of blur, glare and infrared dots, with a flat board and the right intrinsics"
        )
