"""The arguments of `act calibrate`. The work, and OpenCV, are imported when it runs."""

import argparse
from collections.abc import Callable
from pathlib import Path

from act_lifecycle.errors import Refusal
from act_lifecycle.namespace import add_namespace_option
from act_tools.calibration.choices import CHARUCO, CHESSBOARD, MARKER, MOUNTINGS, PAPERS_MM


def add_calibrate(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    calibrate = commands.add_parser("calibrate", help="measure a camera's lens, and where it is relative to the arm")
    calibrate.set_defaults(run=_run)
    steps = calibrate.add_subparsers(required=True, metavar="STEP", dest="step")

    board = argparse.ArgumentParser(add_help=False)
    group = board.add_argument_group("the board")
    group.add_argument("--squares", type=_squares, default=(7, 5), metavar="WxH", help="not corners (default: 7x5)")
    group.add_argument("--square-mm", type=_between(5, 500), default=35.0, metavar="X", help="a side (default: 35)")
    group.add_argument("--marker-mm", type=_between(2, 500), metavar="X", help="(default: 3/4 of a square)")
    group.add_argument("--dictionary", default="4X4_250", metavar="NAME", help="of the markers (default: 4X4_250)")

    views = argparse.ArgumentParser(add_help=False)
    views.add_argument("folder", type=Path, metavar="FOLDER", help="the images; with --live, a new folder for them")
    live = views.add_argument_group("capturing from a running rig, which moves nothing")
    live.add_argument("--live", action="store_true", help="take an image whenever all is still in a new pose")
    live.add_argument("--camera", metavar="NAME", help="such as cam_high; needed if the rig has several")
    add_namespace_option(live)
    live.add_argument("--views", type=_between(6, 200, int), default=15, metavar="N", help="how many (default: 15)")

    step = steps.add_parser("board", parents=[board], help="write the board as a PDF, to print at true size")
    step.add_argument("--paper", choices=PAPERS_MM, type=str.lower, default="a4", help="(default: a4)")
    step.add_argument("--out", type=Path, default=Path("board.pdf"), metavar="FILE", help="(default: board.pdf)")

    step = steps.add_parser("intrinsics", parents=[views, board], help="focal length, centre and distortion")
    step.add_argument("--pattern", choices=(CHARUCO, CHESSBOARD), default=CHARUCO, help=f"(default: {CHARUCO})")
    step.add_argument("--out", type=Path, metavar="FILE", help="(default: FOLDER/intrinsics.yaml)")

    step = steps.add_parser("hand-eye", parents=[views, board], help="the camera's pose on the base or on the tool")
    step.add_argument(
        "--mounting",
        choices=MOUNTINGS,
        required=True,
        help="eye-to-hand: the camera is fixed and the arm holds the board; eye-in-hand: the other way round",
    )
    patterns = (CHARUCO, CHESSBOARD, MARKER)
    step.add_argument("--pattern", choices=patterns, default=CHARUCO, help=f"(default: {CHARUCO})")
    step.add_argument("--arm", choices=("left", "right"), default="right", help="whose poses (default: right)")
    step.add_argument("--poses", type=Path, metavar="FILE", help="the tool's poses (default: FOLDER/poses.csv)")
    step.add_argument("--intrinsics", type=Path, metavar="FILE", help="(default: FOLDER/camera.yaml)")
    step.add_argument("--frame-id", metavar="NAME", help="the parent frame (default: base_link, or tcp in the hand)")
    step.add_argument("--child-frame-id", metavar="NAME", help="(default: the camera's optical frame)")
    step.add_argument("--out", type=Path, metavar="FILE", help="(default: FOLDER/transform.yaml)")


def _run(arguments: argparse.Namespace) -> int:
    try:
        import cv2
    except ImportError:
        cv2 = None  # type: ignore[assignment]
    if not (hasattr(cv2, "calibrateHandEye") and hasattr(getattr(cv2, "aruco", None), "CharucoDetector")):
        raise Refusal("calibration needs OpenCV 4.8 or later, but not 5.0: pip install 'opencv-python-headless!=5.0.*'")
    from act_tools.calibration.commands import STEPS

    try:
        STEPS[arguments.step](arguments)
    except OSError as error:
        raise Refusal(f"{error.filename or 'a file'}: {error.strerror or error}; check the path and the disk") from None
    return 0


def _between(low: float, high: float, kind: type[float] | type[int] = float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"got {text!r}; give a number from {low} to {high}")
        return value

    return number


def _squares(text: str) -> tuple[int, int]:
    wide, _, high = text.lower().partition("x")
    if not all(count.isdecimal() and 4 <= int(count) <= 40 for count in (wide, high)):
        raise argparse.ArgumentTypeError(f"got {text!r}; give squares across and down, each 4 to 40, such as 7x5")
    return int(wide), int(high)
