"""How the hand's motion becomes the tool's."""

import math

import numpy as np
import pytest

from teleop_bench import Bench, headset
from xr_rm_teleop.control.geometry import from_quaternion, from_rotation_vector, rotation_vector, to_quaternion


def moved(bench, seconds=0.5, **motion):
    bench.press("grip")
    start = bench.tcp
    bench.move(seconds, **motion)
    bench.hold(1.5)
    bench.assert_within_limits()
    return start.displacement_to(bench.tcp)


@pytest.mark.parametrize(("direction", "axis"), [("forward", 0), ("left", 1), ("up", 2)])
def test_the_tool_moves_and_turns_as_the_hand_does_however_the_hand_is_held(direction, axis):
    bench = Bench()
    bench.hold(position=(0.3, 1.1, -0.2), quaternion=(0.5, -0.1, 0.7, 0.5))
    shift, turn = moved(bench, shift=headset(**{direction: 0.05}), turn=headset(**{direction: 0.3}))
    assert shift == pytest.approx(0.05 * np.eye(3)[axis], abs=1e-5)
    assert turn == pytest.approx(0.3 * np.eye(3)[axis], abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "motion", "in_base"),
    [
        ({"position_scale": 0.5}, {"forward": 0.1}, [0.05, 0, 0]),
        ({"forward_yaw_deg": 90}, {"forward": 0.05}, [0, 0.05, 0]),
        ({"mounting_rpy_deg": [180, 0, 0]}, {"up": 0.05}, [0, 0, -0.05]),
        ({"mounting_rpy_deg": [0, 90, 0]}, {"forward": 0.05}, [0, 0, 0.05]),
        ({"mounting_rpy_deg": [90, 0, 90]}, {"forward": 0.05}, [0, 0, 0.05]),
    ],
)
def test_scale_forward_and_mounting_shape_the_motion(changes, motion, in_base):
    assert moved(Bench(**changes), shift=headset(**motion))[0] == pytest.approx(in_base, abs=1e-5)


def test_a_fast_hand_is_followed_in_a_straight_line_at_the_speed_limit_without_overshoot():
    bench = Bench()
    bench.press("grip")
    start = bench.tcp.position
    while (commanded_m := bench.tcp.position[1] - start[1]) < 0.22:
        bench.move(1 / 90, shift=headset(left=0.01))
        goal_m = commanded_m + 0.03  # the clutch slips
    bench.hold(1)
    path = np.array([command.tcp.position for command in bench.arm.received]) - start
    assert np.abs(path[:, [0, 2]]).max() < 0.003
    assert path[:, 1].max() == pytest.approx(goal_m, abs=2e-4)
    assert np.diff(path[:, 1]).max() * 90 > 0.29


def test_the_sign_of_the_quaternion_moves_nothing():
    bench = Bench()
    bench.hold(quaternion=(0.5, 0.5, -0.5, 0.5))
    start = bench.press("grip").q_actual
    for _ in range(50):
        outcome = bench.hold(quaternion=tuple(-value for value in bench.packet.quaternion))[0]
        assert outcome.command_sent
        assert outcome.q_target == pytest.approx(start, abs=1e-9)


def test_the_wrist_turns_smoothly_through_half_a_turn():
    bench = Bench(start_deg=[0, 30, 0, 60, 0, 90, 100])
    moved(bench, 4, turn=headset(up=math.radians(220)))
    about_z = [outcome.tcp_command_velocity[5] for outcome in bench.outcomes]
    assert min(about_z) > -1e-3
    assert sum(about_z) / 90 == pytest.approx(math.radians(220), abs=1e-3)


def test_clutching_again_and_again_with_a_sagging_arm_neither_steps_nor_drifts():
    bench = Bench()
    start = bench.arm.q
    bench.arm.sag_rad = 0.02
    for turn in range(20):
        bench.press("grip")
        bench.hold(0.3)
        bench.hold(grip=False)
        bench.move(0.2 + turn % 2, shift=headset(left=0.3), turn=headset(up=math.pi / 2))
    assert len(bench.arm.received) > 500
    assert max(np.abs(command.q - start).max() for command in bench.arm.received) < 1e-9


def test_an_arm_that_was_moved_by_hand_starts_from_where_it_is():
    bench = Bench()
    moved(bench, shift=headset(up=0.02))
    bench.hold(1.1, grip=False)
    bench.arm.q, bench.arm.target = bench.arm.q + 0.1, None
    bench.press("grip")
    first = bench.hold()[0]
    assert first.command_sent
    assert first.q_target == pytest.approx(first.q_actual)


def test_rotations_survive_every_conversion():
    random = np.random.default_rng(0)
    for angle in (0, 1e-9, 1, 3, math.pi - 1e-9):
        for axis in (*np.eye(3), *random.normal(size=(20, 3))):
            vector = axis / np.linalg.norm(axis) * angle
            rotation = from_rotation_vector(vector)
            assert from_quaternion(to_quaternion(rotation)) == pytest.approx(rotation, abs=1e-12)
            assert rotation_vector(rotation) == pytest.approx(vector, abs=1e-9)
