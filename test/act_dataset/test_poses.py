import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from act_dataset.evaluation.tracking import pose_errors
from act_dataset.poses import mm_and_degrees
from act_dataset.trajectories import si_poses
from xr_rm_teleop.control.geometry import from_rpy_deg, to_quaternion

ANGLE = st.floats(-540, 540)


@given(ANGLE, ANGLE, ANGLE)
def test_both_forms_are_the_pose_that_teleop_means(rx, ry, rz):
    pose = [0.473, -0.141, 0.469, *to_quaternion(from_rpy_deg(rx, ry, rz))]
    assert pose_errors(si_poses([473, -141, 469, rx, ry, rz]), pose) == pytest.approx((0, 0), abs=1e-4)
    assert pose_errors(si_poses(np.array([mm_and_degrees(pose)]))[0], pose) == pytest.approx((0, 0), abs=1e-4)
