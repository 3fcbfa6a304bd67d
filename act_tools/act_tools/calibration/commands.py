"""The three steps of `act calibrate`, and what they print."""

import dataclasses
from argparse import Namespace
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.frames import BASE_LINK, arm_frame
from act_lifecycle.settings import validate
from act_tools.calibration.board import Board, Pattern, write_pdf
from act_tools.calibration.choices import CHESSBOARD, EYE_IN_HAND, MARKER
from act_tools.calibration.folder import CAMERA, POSES, find_boards, image_names
from act_tools.calibration.hand_eye import fit_hand_eye
from act_tools.calibration.intrinsics import fit_lens
from act_tools.calibration.lens import read_lens, write_lens
from act_tools.calibration.patterns import Chessboard, Marker
from act_tools.calibration.poses_file import read_poses
from act_tools.calibration.quality import grade
from act_tools.calibration.transform import Transform, write_transform


def print_board(arguments: Namespace) -> None:
    board = _board(arguments)
    write_pdf(board, arguments.paper, arguments.out)
    across = board.squares[0]
    print(f"Wrote {arguments.out}. Print it at actual size (100%), and glue it to something flat and stiff.")
    print(f"{across} squares should measure {across * board.square_mm:g} mm; if not, give --square-mm as measured.")


def intrinsics(arguments: Namespace) -> None:
    board, folder = _pattern(arguments), arguments.folder
    if arguments.live:
        _capture(arguments, board, arm=None)
    views = find_boards(folder, image_names(folder), board)
    _print_dropped(views.dropped)
    fit = fit_lens(views.corners, views.size)
    _print_dropped(fit.dropped)
    lens = dataclasses.replace(
        fit.lens, frame_id=read_lens(folder / CAMERA).frame_id if (folder / CAMERA).exists() else ""
    )
    used, out = len(views.corners) - len(fit.dropped), arguments.out or folder / "intrinsics.yaml"
    write_lens(out, lens, calibration=_fit_summary(board, used, fit.error_px, views.dropped | fit.dropped))
    (fx, _, cx), (_, fy, cy), _ = lens.matrix
    values = zip(("fx", "fy", "cx", "cy"), (fx, fy, cx, cy), fit.standard_error_px, strict=True)
    _print_rows(
        images=f"{used} used, {lens.size[0]}x{lens.size[1]}; the board covered {fit.coverage:.0%} of the picture",
        reprojection=f"{fit.error_px:.2f} px: {grade(fit.error_px)}",
        **{name: f"{value:.2f} +/- {standard_error:.2f} px" for name, value, standard_error in values},
        distortion=" ".join(f"{value:.5f}" for value in lens.distortion),
        saved=str(out),
    )


def hand_eye(arguments: Namespace) -> None:
    board, folder = _pattern(arguments), arguments.folder
    lens = read_lens(arguments.intrinsics) if arguments.intrinsics else None
    if arguments.live:
        if arguments.poses:
            raise Refusal("--live takes the poses from the arm; leave out --poses")
        _capture(arguments, board, arguments.arm)
    names = image_names(folder)
    poses = read_poses(arguments.poses or folder / POSES, names)
    if not (lens or (folder / CAMERA).exists()):
        raise Refusal(f"{folder} has no {CAMERA}; run `act calibrate intrinsics`, and give its file as --intrinsics")
    lens = lens or read_lens(folder / CAMERA)
    views = find_boards(folder, names, board)
    if lens.size != views.size:
        sizes = "the intrinsics are for {}x{}, but the images are {}x{}".format(*lens.size, *views.size)
        raise Refusal(f"{sizes}; give --intrinsics measured in this mode")
    dropped = views.dropped | {name: "it has no pose" for name in views.corners if name not in poses}
    _print_dropped(dropped)
    posed = {name: corners for name, corners in views.corners.items() if name in poses}
    fit = fit_hand_eye(posed, poses, lens, arguments.mounting, board.square_mm)
    _print_dropped(fit.dropped)

    mount = "tcp" if arguments.mounting == EYE_IN_HAND else BASE_LINK
    fields = {
        "frame_id": arguments.frame_id or arm_frame(arguments.arm, mount),
        "child_frame_id": arguments.child_frame_id or lens.frame_id or "camera_color_optical_frame",
        "translation_m": fit.camera_in_mount[:3, 3].round(6).tolist(),
        "quaternion_xyzw": Rotation.from_matrix(fit.camera_in_mount[:3, :3]).as_quat(canonical=True).round(7).tolist(),
    }
    transform, out = validate(Transform, fields), arguments.out or folder / "transform.yaml"
    summary = _fit_summary(board, len(fit.residuals), fit.error_px, dropped | fit.dropped) | {
        "mounting": arguments.mounting,
        "reprojection_through_arm_px": round(fit.arm_error_px, 3),
        "uncertainty_mm_deg": np.round(fit.standard_error, 3).tolist(),
        "residual_mm_deg": np.round(fit.residual, 3).tolist(),
        "residuals_mm_deg": {name: np.round(each, 3).tolist() for name, each in fit.residuals.items()},
    }
    write_transform(out, transform, summary)
    worst = max(fit.residuals, key=lambda name: fit.residuals[name])
    _print_rows(
        images=f"{len(fit.residuals)} used of {len(names)}",
        reprojection=f"{fit.error_px:.2f} px: {grade(fit.error_px)}",
        through_the_arm=f"{fit.arm_error_px:.2f} px",
        pose_residual=f"{_mm_and_degrees(*fit.residual)}; worst {worst}: {_mm_and_degrees(*fit.residuals[worst])}",
        uncertainty=f"{_mm_and_degrees(*fit.standard_error)}, if the intrinsics are right",
        transform=f"{transform.frame_id} -> {transform.child_frame_id}",
        translation_m=" ".join(f"{value:.4f}" for value in transform.translation_m),
        quaternion_xyzw=" ".join(f"{value:.5f}" for value in transform.quaternion_xyzw),
        saved=f"{out}; name it as `transform:` in the rig's settings",
    )


STEPS = {"board": print_board, "intrinsics": intrinsics, "hand-eye": hand_eye}


def _board(arguments: Namespace) -> Board:
    return Board(arguments.squares, arguments.square_mm, arguments.marker_mm, arguments.dictionary)


def _pattern(arguments: Namespace) -> Pattern:
    if arguments.pattern == CHESSBOARD:
        return Chessboard(arguments.squares, arguments.square_mm)
    if arguments.pattern == MARKER:
        if arguments.marker_mm:
            raise Refusal("--marker-mm is for a ChArUco board; give a single marker's side as --square-mm")
        return Marker(arguments.square_mm, arguments.dictionary)
    return _board(arguments)


def _capture(arguments: Namespace, board: Pattern, arm: str | None) -> None:
    from act_tools.calibration.capture import capture  # A folder is solved without ROS.

    capture(arguments.folder, board, arguments.views, arguments.camera, arm)


def _fit_summary(board: Pattern, used: int, error_px: float, dropped: dict[str, str]) -> dict[str, Any]:
    return {
        "date": datetime.now().astimezone().isoformat(timespec="seconds"),
        "board": str(board),
        "images_used": used,
        "dropped": dropped,
        "reprojection_px": round(error_px, 3),
        "grade": grade(error_px),
    }


def _mm_and_degrees(length_mm: float, angle_deg: float) -> str:
    return f"{length_mm:.2f} mm, {angle_deg:.2f} degrees"


def _print_dropped(dropped: Mapping[str, str]) -> None:
    for name, reason in dropped.items():
        print(f"dropped {name}: {reason}", flush=True)


def _print_rows(**rows: str) -> None:
    for name, text in rows.items():
        print(f"{name.replace('_', ' '):17}{text}")
