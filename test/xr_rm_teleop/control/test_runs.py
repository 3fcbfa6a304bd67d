import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from run_owner import Owner, pose_row
from teleop_bench import HOME_DEG, Bench, headset
from xr_rm_teleop.control.geometry import Pose, from_rpy_deg
from xr_rm_teleop.control.runs.action_queue import JOINTS, POSE
from xr_rm_teleop.control.runs.rules import Close

HOME = np.radians(HOME_DEG)


def sweep(count, step_deg=0.5):
    return HOME + np.radians(step_deg) * np.arange(count)[:, None] * np.eye(7)[0]


def test_actions_are_followed_smoothly_with_no_headset_and_the_arm_holds_when_they_run_out():
    owner = Owner(bench := Bench())
    assert {outcome.source for outcome in owner.wait(0.2)} == {Source.NONE}
    owner.send(sweep(30), gripper=0.0)
    outcomes = owner.wait(2)
    assert outcomes[0].gripper.target == 0
    assert np.degrees(np.diff([outcome.q_target[0] for outcome in outcomes[20:80]])) == pytest.approx(0.5 / 3, rel=0.02)
    assert outcomes[-1].q_target == pytest.approx(sweep(30)[-1])
    assert {outcome.source for outcome in outcomes} == {Source.POLICY}
    assert not any(outcome.command_sent for outcome in outcomes[-60:])
    bench.assert_within_limits()


def test_a_chunk_replaces_the_queue_from_its_first_time_on_and_a_late_one_moves_nothing():
    owner = Owner(Bench())
    owner.send(sweep(60))
    owner.wait(0.3)
    owner.send(sweep(13)[-1:], first_step=3)
    assert owner.wait(1.5)[-1].q_target == pytest.approx(sweep(13)[-1])
    owner.send(sweep(5), first_step=-30)
    assert not any(outcome.command_sent for outcome in owner.wait(0.5))


def test_pose_actions_go_through_the_qp():
    owner = Owner(bench := Bench())
    start = bench.tcp
    goal = Pose(np.add(start.position, (0, 0.05, 0.02)), from_rpy_deg(0, 0, 15) @ start.rotation)
    owner.send([pose_row(start)], kind=POSE)
    owner.send([pose_row(goal)], kind=POSE, first_step=20)
    owner.wait(1.2)
    assert bench.tcp.distance_to(goal) == pytest.approx((0, 0), abs=1e-3)


def test_chunks_move_nothing_outside_their_own_open_run():
    owner = Owner(bench := Bench())
    owner.send(sweep(30), run_id=owner.id + 1)
    owner.wait(0.5)
    owner.runs.request_queue.put(Close(owner.id, "done"))
    owner.send(sweep(30))
    owner.wait(0.5)
    assert (bench.arm.received, owner.runs.ended_id, owner.runs.end) == ([], owner.id, "done")


def test_grip_takes_over_in_the_same_cycle_and_the_run_never_resumes():
    owner = Owner(bench := Bench())
    owner.send(sweep(90))
    owner.wait(0.3, bench.packet)
    assert bench.hold(grip=True)[0].source == Source.OPERATOR
    assert (owner.runs.open_id, owner.runs.end) == (0, "Grip was pressed")
    bench.hold(0.3)
    start = bench.tcp.position
    bench.move(0.3, headset(up=0.02))
    bench.hold(0.3)
    assert bench.tcp.position - start == pytest.approx([0, 0, 0.02], abs=1e-3)
    bench.hold(0.1, grip=False)
    owner.send(sweep(30))
    assert not any(outcome.command_sent for outcome in owner.wait(0.5))
    bench.assert_within_limits()


def fail_gripper(bench):
    bench.fingers.fails = True
    bench.gripper.work(0)


@pytest.mark.parametrize(
    ("upset", "reason"),
    [
        (lambda owner: owner.bench.silence(0.55), "silent for 0.5 s"),
        (lambda owner: [(owner.send(sweep(90)), owner.bench.step()) for _ in range(50)], "silent for 0.5 s"),
        (lambda owner: setattr(owner.bench.arm, "error", "collision"), "arm fault: collision"),
        (lambda owner: fail_gripper(owner.bench), "the gripper failed"),
        (lambda owner: owner.bench.press("primary"), "a controller button"),
        (lambda owner: owner.send([HOME * np.nan]), "bad actions: a target holds nan"),
        (lambda owner: owner.send([HOME_DEG]), "send finite radians"),
        (lambda owner: owner.send([HOME[:6]]), "this arm needs 7"),
        (lambda owner: owner.send([HOME], gripper=1000), "gripper value from 0 to 1"),
        (lambda owner: owner.send([HOME], first_step=10**7), "CLOCK_MONOTONIC"),
    ],
)
def test_what_ends_a_run_ends_it_for_good(upset, reason):
    owner = Owner(bench := Bench())
    owner.send(sweep(90))
    owner.wait(0.3)
    upset(owner)
    owner.wait(0.2)
    assert reason in owner.runs.end
    bench.arm.error, sent = "", len(bench.arm.received)
    owner.wait(0.6)
    owner.send(sweep(30))
    owner.wait(0.5)
    assert len(bench.arm.received) == sent


def test_a_run_is_refused_while_anything_else_has_the_arm():
    bench = Bench()
    bench.hold(0.1, grip=True)
    with pytest.raises(Refusal, match="Grip is held"):
        Owner(bench)
    bench.hold(grip=False)
    with pytest.raises(Refusal, match="a run is for replay"):
        Owner(bench, Source.OPERATOR)
    Owner(bench)
    with pytest.raises(Refusal, match="a policy run is open"):
        Owner(bench)
    bench.arm.error = "collision"
    with pytest.raises(Refusal, match="collision"):
        Owner(bench)


@pytest.mark.parametrize("kind", [JOINTS, POSE])
def test_a_homing_run_moves_slowly_to_its_goal(kind):
    bench = Bench()
    goal_q = HOME + np.radians([25, 10, 0, -10, 0, 5, 20])
    goal = bench.kinematics.forward(goal_q)
    owner = Owner(bench, Source.HOMING, goal_q if kind == JOINTS else pose_row(goal), kind)
    owner.wait(3)
    assert owner.runs.end == "arrived"
    assert bench.tcp.distance_to(goal) == pytest.approx((0, 0), abs=1e-3)
    assert np.degrees(np.abs(np.diff([sent.q for sent in bench.arm.received], axis=0)).max()) * 90 <= 30 + 1e-6


@pytest.mark.parametrize(
    ("kind", "goal", "message"),
    [(JOINTS, HOME + 3, "past the limit"), (POSE, [2, 0, 0, 0, 0, 0, 1], "out of reach"), (JOINTS, [0] * 7, "crosses")],
)
def test_a_goal_that_cannot_be_reached_safely_is_refused(kind, goal, message):
    bench = Bench(workspace={"min_m": [-0.9, -0.9, -0.5], "max_m": [0.9, 0.9, 0.7]})
    with pytest.raises(Refusal, match=message):
        Owner(bench, Source.HOMING, goal, kind)


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_whatever_a_policy_sends_every_command_is_within_every_limit(seed):
    random, owner = np.random.default_rng(seed), Owner(bench := Bench())
    for _ in range(8):
        owner = owner if owner.runs.open_id else Owner(bench)
        owner.send(HOME + random.normal(0, random.choice([0.05, 1.0]), (10, 7)), first_step=random.integers(-5, 5))
        owner.wait(random.uniform(0.05, 0.6))
    assert bench.arm.received
    bench.assert_within_limits()


@pytest.mark.parametrize("alarm", [False, True])
def test_an_arm_that_was_left_a_little_off_its_last_target_does_not_jump_back_to_it(alarm):
    owner = Owner(bench := Bench())
    owner.send(sweep(5))
    owner.wait(0.3)
    owner.runs.request_queue.put(Close(owner.id, "done"))
    bench.hold(0.1 if alarm else 2)
    # An alarm stops it short of the target; or, once at rest, it is jogged with the teach pendant.
    bench.arm.target, bench.arm.error = None, "collision" * alarm
    bench.arm.q = left_at = bench.arm.q - np.radians(1.8) * np.eye(7)[0]
    bench.hold(0.05)
    bench.arm.error, sent = "", len(bench.arm.received)
    bench.hold(0.6)
    bench.hold(0.1, grip=True)
    assert np.degrees(np.abs(bench.arm.received[sent].q - left_at).max()) < 0.01


def test_a_new_run_asks_again_for_the_opening_that_the_gripper_failed_to_make():
    owner = Owner(bench := Bench())
    owner.wait(0.1)
    fail_gripper(bench)
    owner.wait(0.1)
    bench.fingers.fails = False
    owner = Owner(bench)
    owner.send(sweep(5), gripper=1.0)
    owner.wait(0.1)
    bench.gripper.work(0)
    assert (bench.fingers.moves, bench.gripper.status.state) == ([1.0, 1.0], 1.0)
