"""The joints come back when the tool does, and the posture moves nothing by itself."""

from pathlib import Path

import numpy as np
import pytest

from closed_paths import FLIP_DEG, closed_path, eased, follow, rms, smallest_step_kinematics
from teleop_bench import HOME_DEG, Bench, headset, rig_settings
from xr_rm_teleop.control.geometry import Pose, from_rotation_vector
from xr_rm_teleop.control.kinematics import StepConstraints
from xr_rm_teleop.robots.drivers import arm_kinematics

LEVEL_DEG = [0, 15, 0, 120, 0, -45, 0]
ELBOW_OUT_DEG = [-30, 20, 40, 90, -20, 50, 0]
SIX_AXIS = {"robot": "six_axis.robot:ROBOT", "variant": "", "home_deg": [0, 20, 80, 0, 30, 0]}
RATE_HZ = 90


@pytest.fixture(autouse=True)
def _examples(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")


def driven(start_deg, path, build=arm_kinematics, **changes):
    settings = rig_settings(**changes)
    return follow(settings, build(settings), start_deg, path)


def past_a_straight_wrist(settings, miss_deg):
    """The tool's path as the wrist bends over to its other side, but tilted sideways by `miss_deg`."""
    kinematics, q = arm_kinematics(settings), np.radians(settings.home_deg)
    start, bend_rad, path = kinematics.forward(q), q[-2], []
    for share, tilt in zip(eased(3, RATE_HZ), [*eased(1, RATE_HZ), *[1] * 2 * RATE_HZ], strict=True):
        q[-2] = bend_rad * (1 - 2 * share)
        tcp = kinematics.forward(q)
        turn = from_rotation_vector(np.radians(miss_deg) * tilt * tcp.rotation[:, 0])
        path.append(np.concatenate(start.displacement_to(Pose(tcp.position, turn @ tcp.rotation))))
    return path


def test_closed_paths_bring_the_joints_back_and_are_tracked_no_worse():
    paths = [closed_path(seed, RATE_HZ) for seed in range(4)]
    ours, base = (
        [driven(LEVEL_DEG, path, build, home_deg=LEVEL_DEG) for path in paths]
        for build in (arm_kinematics, smallest_step_kinematics)
    )
    assert max(motion.change_deg for motion in ours) < 5 < max(motion.change_deg for motion in base)
    assert max(motion.swing_deg.max() for motion in ours) < FLIP_DEG
    assert rms([motion.error_mm for motion in ours]) < 1.02 * rms([motion.error_mm for motion in base])


def test_with_no_home_the_posture_is_where_the_arm_was_first_driven():
    assert driven(ELBOW_OUT_DEG, np.tile(closed_path(0, RATE_HZ), (2, 1)), home_deg=[]).change_deg < 2


def test_grip_with_a_still_hand_moves_no_joint_of_an_arm_that_is_off_its_posture():
    bench = Bench(start_deg=ELBOW_OUT_DEG)
    bench.press("grip")
    assert np.degrees(bench.hold(1)[-1].q_target) == pytest.approx(ELBOW_OUT_DEG, abs=1e-3)
    bench.move(0.3, shift=headset(up=0.02))
    stopped = bench.hold(0.7)[-1].q_target
    assert np.degrees(stopped)[2] < ELBOW_OUT_DEG[2] - 2
    assert bench.hold(1)[-1].q_target == pytest.approx(stopped, abs=1e-5)
    bench.assert_within_limits()


@pytest.mark.parametrize(("size_m", "hertz"), [(3e-4, 9), (1e-3, 1)])
def test_tremor_and_sway_do_not_move_the_elbow(size_m, hertz):
    phase = 2 * np.pi * hertz * np.outer(np.arange(4 * RATE_HZ) / RATE_HZ, [1, 1.1, 0.9, 1.2, 0.8, 1])
    assert driven(ELBOW_OUT_DEG, np.sin(phase) * size_m * [1, 1, 1, 5, 5, 5]).swing_deg.max() < 1.5


def test_a_still_target_out_of_reach_gives_still_joints():
    path = np.outer([*eased(2, RATE_HZ), *[1] * 3 * RATE_HZ], [0.5, 0, 0, 0, 0, 0])
    joints_deg = driven(HOME_DEG, path).joints_deg
    assert np.ptp(joints_deg[-RATE_HZ // 2 :], axis=0).max() < 0.1


def test_an_arm_off_its_posture_returns_as_the_hand_moves():
    settings = rig_settings()
    kinematics = arm_kinematics(settings)
    home, start = (kinematics.forward(np.radians(joints_deg)) for joints_deg in (HOME_DEG, ELBOW_OUT_DEG))
    path = closed_path(0, RATE_HZ)
    path += np.outer(eased(len(path) / RATE_HZ, RATE_HZ), np.concatenate(start.displacement_to(home)))
    assert follow(settings, kinematics, ELBOW_OUT_DEG, path).joints_deg[-1] == pytest.approx(HOME_DEG, abs=2)


@pytest.mark.parametrize(("robot", "miss_deg"), [({"home_deg": LEVEL_DEG}, 12), (SIX_AXIS, 6)], ids=["rm75", "six"])
def test_the_tool_passes_a_straight_wrist_without_a_spin(robot, miss_deg):
    settings = rig_settings(**robot)
    path = past_a_straight_wrist(settings, miss_deg)
    ours, base = (
        driven(settings.home_deg, path, build, **robot) for build in (arm_kinematics, smallest_step_kinematics)
    )
    assert ours.swing_deg[-3] < 60 and base.swing_deg[-3] > 90
    assert ours.error_deg.max() < 10 and ours.error_deg[-1] < 0.1


@pytest.mark.parametrize("robot", [{}, SIX_AXIS], ids=["rm75", "six"])
def test_reach_finds_the_pose_even_with_a_nearly_straight_wrist(robot):
    settings = rig_settings(**robot)
    kinematics, home = arm_kinematics(settings), np.radians(settings.home_deg)
    random = np.random.default_rng(0)
    for bend_deg in (8, 12, 20, 40, 60):
        q = home + random.uniform(-0.4, 0.4, len(home))
        q[-2] = np.radians(bend_deg)
        goal = kinematics.forward(q)
        assert kinematics.forward(kinematics.reach(home, goal)).distance_to(goal) == pytest.approx((0, 0), abs=7e-4)


def test_the_solution_keeps_to_constraints_on_its_step():
    kinematics, q = arm_kinematics(rig_settings()), np.radians(HOME_DEG)
    tcp = kinematics.forward(q)
    target, bounds = Pose(np.add(tcp.position, (0, 0.005, 0)), tcp.rotation), (kinematics.lower, kinematics.upper)
    base_back = -np.eye(7)[:1]
    assert kinematics.solve(q, target, *bounds)[0] > 1e-3
    solution = kinematics.solve(q, target, *bounds, StepConstraints(base_back, np.zeros(1)))
    assert solution[0] < 1e-9 and kinematics.forward(solution).distance_to(target)[0] < 5e-4
    assert kinematics.solve(q, target, *bounds, StepConstraints(base_back, np.array([10.0]))) is None
