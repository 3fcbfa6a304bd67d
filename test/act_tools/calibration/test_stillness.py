"""A live view is kept only when its pose is beyond doubt."""

import numpy as np
import pytest

pytest.importorskip("cv2", reason="needs OpenCV, which only calibration requires")

from act_tools.calibration.board import Corners
from act_tools.calibration.stillness import Shot, Stillness
from xr_rm_teleop.control.geometry import Pose


def shot(time_s, at_px=0.0):
    return Shot(time_s, np.zeros((1, 1), np.uint8), Corners(np.arange(8), np.zeros((8, 3)), np.full((8, 2), at_px)))


@pytest.mark.parametrize(
    ("x_m", "moved_px", "awaited"),
    [
        (lambda time_s: 0.002 * time_s, 0, "the arm to rest"),
        (lambda time_s: 0.01 * (time_s < 0.7), 0, "the arm to rest"),
        (lambda time_s: 0 if time_s < 0.95 else None, 0, "the arm's feedback"),
        (lambda time_s: None if 0.6 < time_s < 0.95 else 0, 0, "the arm's feedback"),
        (lambda time_s: 0, 1, "the board to be still"),
    ],
)
def test_motion_or_missing_feedback_holds_a_view_back(x_m, moved_px, awaited):
    stillness = Stillness(with_arm=True)
    for time_s in np.arange(0, 1.2, 0.03):
        if x_m(time_s) is not None:
            stillness.add_tool(time_s, Pose(np.array([x_m(time_s), 0, 0]), np.eye(3)))
    stillness.judge(shot(1.0))
    assert stillness.judge(shot(1.2, moved_px)) == awaited


def test_a_hand_held_board_is_kept_once_in_each_place():
    stillness = Stillness(with_arm=False)
    verdicts = [stillness.judge(shot(*each)) for each in enumerate((0, 0, 0, 50, 50, 0, 0))]
    assert [verdict[0].time_s for verdict in verdicts if not isinstance(verdict, str)] == [0, 3]
