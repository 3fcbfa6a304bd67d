"""Where the camera is on the base or on the tool, and checks of that result."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from act_lifecycle.errors import Refusal
from act_tools.calibration.board import Corners
from act_tools.calibration.chain import BoardView, Chain, consensus, consensus_correction, refine
from act_tools.calibration.choices import EYE_IN_HAND, EYE_TO_HAND
from act_tools.calibration.lens import Lens
from act_tools.calibration.patterns import orient_alike
from act_tools.calibration.quality import EXCELLENT_PX, MIN_VIEWS, outliers, require_small_error, require_views, rms
from xr_rm_teleop.control.geometry import Array, length

MIN_TURN_DEG = 5.0
MAX_RESIDUAL_MM, MAX_RESIDUAL_DEG = 10.0, 2.0
MAX_STANDARD_ERROR_MM, MAX_STANDARD_ERROR_DEG = 10.0, 1.0
MAX_SCALE_ERROR = 0.01
_NEGLIGIBLE_GAP_MM = 2.0
_MAX_INITIAL_GAP_MM = 50.0  # A closed-form solution with a larger gap is too poor to refine.


@dataclass(frozen=True, eq=False)
class HandEye:
    camera_in_mount: Array
    """In the base for eye-to-hand, and in the tool for eye-in-hand."""
    error_px: float
    """With the board's pose fitted to each image: it judges the images and the lens."""
    arm_error_px: float
    """With the board where the arm and this result put it."""
    residuals: dict[str, tuple[float, float]]
    """Millimetres and degrees, for each image used."""
    residual: tuple[float, float]
    """Their root mean squares."""
    standard_error: tuple[float, float]
    """The result's standard error, in millimetres and degrees."""
    dropped: dict[str, str]


def fit_hand_eye(
    views: Mapping[str, Corners], tools_in_base: Mapping[str, Array], lens: Lens, mounting: str, square_mm: float
) -> HandEye:
    require_views(views)
    views = orient_alike(views, tools_in_base, lens)
    seen = {name: lens.locate(corners) for name, corners in views.items()}
    corner_errors = {name: lens.reprojection_errors_px(views[name], pose) for name, pose in seen.items()}
    errors_px = {name: rms([each]) for name, each in corner_errors.items()}
    blurred = itertools.compress(views, outliers(np.array([*errors_px.values()]), EXCELLENT_PX))
    dropped = {name: f"its corners miss by {errors_px[name]:.2f} px" for name in blurred}
    sharp = [name for name in views if name not in dropped]
    require_small_error(rms(corner_errors[name] for name in sharp))

    def board_views(mounted: str) -> dict[str, BoardView]:
        def mount_in_holder(name: str) -> Array:
            return tools_in_base[name] if mounted == EYE_IN_HAND else np.asarray(np.linalg.inv(tools_in_base[name]))

        return {name: BoardView(views[name], seen[name], mount_in_holder(name)) for name in sharp}

    everything = board_views(mounting)
    _require_variety([*everything.values()])
    chain, gap_mm = _initial_guess([*everything.values()])
    other = EYE_TO_HAND if mounting == EYE_IN_HAND else EYE_IN_HAND
    if gap_mm > _NEGLIGIBLE_GAP_MM and _initial_guess([*board_views(other).values()])[1] < min(
        gap_mm / 3, MAX_RESIDUAL_MM
    ):
        raise Refusal(
            f"the poses miss the images by {gap_mm:.0f} mm as {mounting}, but fit as {other}; "
            f"use --mounting {other}, or check that each pose is the tool's in the base and not its inverse"
        )
    if chain is None or gap_mm > _MAX_INITIAL_GAP_MM:
        raise _disagreement(f"{gap_mm:.0f} mm")

    # The second round judges each image by the refined answer.
    for correction in (consensus_correction(len(everything)), 1.0):
        gaps_mm = np.array([chain.gap_mm(each) for each in everything.values()])
        kept = dict(itertools.compress(everything.items(), ~outliers(gaps_mm, _NEGLIGIBLE_GAP_MM, correction)))
        if len(kept) < MIN_VIEWS:
            raise Refusal(
                f"the poses of {', '.join(name for name in everything if name not in kept)} disagree with the rest, "
                f"which leaves {len(kept)} images, need {MIN_VIEWS}; check those poses, or take about 15 images"
            )
        _require_variety([*kept.values()])
        chain, standard_errors = refine(chain, [*kept.values()], lens)
    for name in everything:
        if name not in kept:
            dropped[name] = "its pose is off by {:.1f} mm and {:.2f} degrees".format(*chain.residual(everything[name]))

    _require_true_size(chain, [*kept.values()], lens, square_mm)
    residuals = {name: chain.residual(each) for name, each in kept.items()}
    residual_mm, residual_deg = np.sqrt(np.mean(np.square([*residuals.values()]), axis=0)).tolist()
    if not (residual_mm <= MAX_RESIDUAL_MM and residual_deg <= MAX_RESIDUAL_DEG):
        raise _disagreement(f"{residual_mm:.1f} mm and {residual_deg:.1f} degrees")
    standard_error_mm, standard_error_deg = (
        1000 * length(standard_errors[3:6]),
        float(np.degrees(length(standard_errors[:3]))),
    )
    if not (standard_error_mm <= MAX_STANDARD_ERROR_MM and standard_error_deg <= MAX_STANDARD_ERROR_DEG):
        raise Refusal(
            f"the result is uncertain by {standard_error_mm:.1f} mm and {standard_error_deg:.2f} degrees, "
            f"limits {MAX_STANDARD_ERROR_MM:g} and {MAX_STANDARD_ERROR_DEG:g}; "
            "add poses that differ more, with the board nearer the camera"
        )
    return HandEye(
        chain.camera_in_mount,
        rms(corner_errors[name] for name in kept),
        rms(lens.reprojection_errors_px(each.corners, chain.expected_board_pose(each)) for each in kept.values()),
        residuals,
        (residual_mm, residual_deg),
        (standard_error_mm, standard_error_deg),
        dropped,
    )


def _initial_guess(board_views: Sequence[BoardView]) -> tuple[Chain | None, float]:
    chain = consensus(board_views)
    return chain, float(np.median([chain.gap_mm(each) for each in board_views])) if chain else np.inf


def _require_variety(board_views: Sequence[BoardView]) -> None:
    """Require rotation about two axes. With one, the position along it is unknown, and no solver reports that."""
    require_views(board_views)
    rotations = [each.mount_in_holder[:3, :3] for each in board_views]
    relative = [one.T @ other for one, other in itertools.combinations(rotations, 2)]
    turns = Rotation.from_matrix(relative).as_rotvec()
    # Two poses differ by √2 times the spread of each.
    first_deg, second_deg, _ = np.degrees(np.linalg.svd(turns, compute_uv=False)) / np.sqrt(2 * len(turns))
    if second_deg < MIN_TURN_DEG:
        what = "hardly turn" if first_deg < MIN_TURN_DEG else "turn about one axis only"
        raise Refusal(
            f"the poses {what}: they spread {first_deg:.1f} degrees about one axis and {second_deg:.1f} about the "
            f"next, need {MIN_TURN_DEG:g}; add poses with the tool turned 20 degrees each way about the other axes"
        )


def _require_true_size(chain: Chain, board_views: Sequence[BoardView], lens: Lens, square_mm: float) -> None:
    """A print that was shrunk to fit the page moves the camera by centimetres. The arm's own travel shows it."""
    scaled, standard_errors = refine(chain, board_views, lens, free_scale=True)
    if abs(scaled.scale - 1) > max(MAX_SCALE_ERROR, 4 * standard_errors[12]):
        raise Refusal(
            f"by the arm's motion a square is {scaled.scale * square_mm:.1f} mm, not {square_mm:g}; "
            "measure the print and give --square-mm, or else check the intrinsics"
        )


def _disagreement(amount: str) -> Refusal:
    return Refusal(
        f"the poses and the images disagree by {amount}, limits {MAX_RESIDUAL_MM:g} mm and {MAX_RESIDUAL_DEG:g} "
        "degrees; check the poses' units and order, --square-mm, and that neither board nor camera slipped"
    )
