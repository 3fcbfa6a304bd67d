import math

import numpy as np
import pytest

from teleop_bench import HOME_DEG, Bench, headset
from xr_rm_teleop.control.limiter import Limiter

BOX = {"min_m": [0.2, -0.2, 0.1], "max_m": [0.55, 0.2, 0.5]}
POST = {"radius_m": 0.05, "centre_m": [0.36, 0.12], "z_max_m": 0.35}


def positions(bench):
    return np.array([command.tcp.position for command in bench.arm.received])


def assert_in_workspace(path):
    assert (path >= np.array(BOX["min_m"]) - 5e-4).all() and (path <= np.array(BOX["max_m"]) + 5e-4).all()
    beside = np.linalg.norm(path[:, :2] - POST["centre_m"], axis=1) - POST["radius_m"]
    assert np.maximum(beside, path[:, 2] - POST["z_max_m"]).min() > -5e-4


def wobble_deg(outcomes):
    """Joint travel that leads nowhere."""
    q = np.degrees([outcome.q_target for outcome in outcomes])
    return (np.abs(np.diff(q, axis=0)).sum(axis=0) - np.abs(q[-1] - q[0])).max()


def test_the_tool_stops_at_a_wall_and_slides_along_it():
    bench = Bench(workspace=BOX)
    bench.press("grip")
    bench.move(0.6, shift=headset(up=0.085 - bench.tcp.position[2]))
    assert bench.hold(1)[-1].target_clamped
    sliding = bench.move(1, shift=headset(left=-0.15))
    bench.hold(0.5)
    assert positions(bench)[:, 2].min() >= 0.1
    assert bench.tcp.position[1:] == pytest.approx([-0.15, 0.102], abs=1e-4)
    assert all(outcome.tcp_command_velocity[1] < -0.14 for outcome in sliding[20:])
    bench.assert_within_limits()


def test_the_tool_goes_round_the_keep_out_cylinder():
    bench = Bench(workspace=BOX | {"keep_out": POST})
    bench.press("grip")
    start = bench.tcp.position
    bench.move(2, shift=headset(left=0.24))
    bench.hold(1)
    assert_in_workspace(positions(bench))
    assert bench.tcp.position[1] > POST["centre_m"][1] + POST["radius_m"]
    assert bench.tcp.position[2] == pytest.approx(start[2], abs=1e-3)
    bench.assert_within_limits()


@pytest.mark.parametrize(
    "motion",
    [
        {"shift": headset(forward=0.45)},
        {"shift": headset(up=0.6)},
        {"shift": headset(left=0.6)},
        {"shift": headset(up=-0.7)},
        {"turn": headset(left=2.2)},
    ],
)
def test_a_target_out_of_reach_makes_no_chatter_and_the_arm_comes_straight_back(motion):
    bench = Bench(collisions={"tool_radius_m": 0.01, "camera_radius_m": 0})  # so that only its reach stops the arm
    bench.press("grip")
    bench.move(3, **motion)
    held = bench.hold(4)
    assert max(held[-1].tcp_raw_target.distance_to(bench.tcp)) > 0.02
    assert wobble_deg(held[-180:]) < 0.05
    # The clutch has slipped, so the hand need not come all the way back before the arm follows.
    back = bench.move(2, **{key: -vector / 2 for key, vector in motion.items()})
    last = bench.hold(0.5)[-1]
    assert max(back[0].tcp_command.distance_to(bench.tcp)) > 0.15
    assert max(last.tcp_raw_target.distance_to(bench.tcp)) < 1e-3
    assert all(outcome.qp_success for outcome in bench.outcomes[2:])
    bench.assert_within_limits()


def test_a_tool_outside_the_box_is_not_pulled_in_and_cannot_go_further_out():
    bench = Bench(workspace=BOX | {"max_m": [0.32, 0.2, 0.5]})
    bench.press("grip")
    start = bench.tcp.position
    assert start[0] > 0.36
    bench.hold(0.5)
    bench.move(0.5, shift=headset(forward=0.05))
    assert positions(bench) == pytest.approx(np.tile(start, (90, 1)), abs=1e-6)
    bench.move(1, shift=headset(forward=-0.15))
    bench.move(1, shift=headset(forward=0.15))
    assert bench.tcp.position[0] == pytest.approx(0.318, abs=1e-4)


def test_a_joint_slightly_past_its_limit_starts_from_the_limit():
    bench = Bench(start_deg=[0, 30, 0, 60, 0, 128.5, 0])
    bench.press("grip")
    assert np.degrees(bench.hold(0.2)[-1].q_target) == pytest.approx([0, 30, 0, 60, 0, 128, 0], abs=1e-3)
    bench.move(0.5, turn=headset(left=-0.3))
    assert np.degrees(bench.hold(0.5)[-1].q_target[5]) < 120
    assert all(outcome.qp_success for outcome in bench.outcomes[2:])
    bench.assert_within_limits()


def test_a_joint_far_past_its_limit_is_not_driven():
    bench = Bench(start_deg=[0, 30, 0, 60, 0, 135, 0])
    bench.press("grip")
    bench.move(0.2, shift=headset(up=0.05))
    assert not bench.arm.received
    assert bench.has_said("joint6 is over 3 degrees past its limit")


def test_an_arm_that_stands_straight_up_can_be_driven_out_of_that_singularity():
    bench = Bench(start_deg=[0] * 7)
    bench.press("grip")
    start = bench.tcp.position
    bench.move(4, shift=headset(forward=0.1, up=-0.15))
    bench.hold(1)
    assert bench.tcp.position - start == pytest.approx([0.1, 0, -0.15], abs=1e-3)
    bench.assert_within_limits()


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_hand_does_every_command_is_within_every_limit(seed):
    random = np.random.default_rng(seed)
    limits = {
        "tcp_speed_m_s": random.uniform(0.05, 1),
        "tcp_angular_speed_deg_s": random.uniform(20, 300),
        "joint_speed_deg_s": random.uniform(20, 170),
        "joint_acceleration_deg_s2": random.choice([100, 600, 3000]),
        "following_error_deg": 60,
    }
    limits["joint_jerk_deg_s3"] = limits["joint_acceleration_deg_s2"] * (20, 47, 60, 300)[seed % 4]
    bench = Bench(workspace=BOX | {"keep_out": POST}, limits=limits)
    for _ in range(30):
        event = random.integers(10)
        if event == 0:
            bench.silence(random.uniform(0, 0.4))
        elif event == 1:
            bench.hold(grip=False)
            bench.press("primary")
        elif event == 2:
            bench.hold(position=tuple(random.normal(size=3)), quaternion=tuple(random.normal(size=4)))
        elif event < 5 or not bench.cycle.arbiter.clutch_engaged:
            bench.press("grip")
        bench.move(random.uniform(0.1, 0.6), shift=random.normal(size=3) * 0.2, turn=random.normal(size=3))
    assert len(bench.arm.received) > 300
    bench.assert_within_limits()
    assert_in_workspace(positions(bench))


@pytest.mark.parametrize("seed", range(4))
def test_joint_targets_from_any_source_are_held_to_the_workspace_and_the_joint_limits(seed):
    random = np.random.default_rng(seed)
    bench = Bench(workspace=BOX | {"keep_out": POST})
    limiter = Limiter(bench.settings, bench.kinematics)
    limiter.place(np.radians(HOME_DEG))
    commands = []
    for _ in range(30):
        goal = np.radians(HOME_DEG) + random.normal(size=7) * random.choice([0.2, 1, 1e9])
        if random.random() < 0.2:
            goal[random.integers(7)] = random.choice([math.nan, math.inf])
        commands += [limiter.toward(goal) for _ in range(random.integers(1, 80))]
    q = np.array([command.q for command in commands])
    assert np.ptp(q, axis=0).max() > 0.5
    assert (np.abs(q) <= bench.kinematics.upper).all()
    assert np.degrees(np.abs(np.diff(q, 2, axis=0)).max()) * 90**2 <= 600 + 1e-6
    assert np.degrees(np.abs(np.diff(q, 3, axis=0)).max()) * 90**3 <= 36_000 + 1e-3
    assert_in_workspace(np.array([command.tcp.position for command in commands]))
