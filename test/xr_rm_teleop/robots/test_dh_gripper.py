import pytest

from xr_rm_teleop.robots.devices import GripperDidNotMove
from xr_rm_teleop.robots.dh_gripper import DhStatus, MotionCheck

MOVING, ARRIVED, HOLDING, DROPPED = 0, 1, 2, 3


def follow(target, grasp, positions, reverse):
    def raw(position):
        return 1000 - position if reverse else position

    check = MotionCheck(raw(1000), raw(0))
    check.expect(raw(target))
    for second, position in enumerate(positions):
        check.update(DhStatus(1, grasp, raw(position)), second)
        if check.waiting:
            check.expect(raw(target))  # as a stream of targets does
    return check


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("target", "grasp", "positions"),
    [(1000, ARRIVED, [990]), (1000, MOVING, [0, 100]), (0, HOLDING, [600] * 3), (0, HOLDING, [970] * 3)],
)
def test_fingers_that_are_there_or_move_or_hold_something_confirm_the_target(target, grasp, positions, reverse):
    assert not follow(target, grasp, positions, reverse).waiting


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("target", "grasp", "position"),
    [(0, ARRIVED, 1000), (0, HOLDING, 1000), (0, ARRIVED, 600), (0, DROPPED, 600), (1000, HOLDING, 600)],
)
def test_fingers_that_stay_where_they_were_are_a_failure(target, grasp, position, reverse):
    with pytest.raises(GripperDidNotMove):
        follow(target, grasp, [position, position - 3, position], reverse)
