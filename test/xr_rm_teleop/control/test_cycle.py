"""What each cycle sends and reports, as input and link go bad."""

import math

import numpy as np
import pytest

from act_lifecycle.interfaces.codes import Source
from teleop_bench import HOME_DEG, Bench, headset
from xr_rm_teleop.control.geometry import ORIGIN, Pose
from xr_rm_teleop.input.packet import Packet


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture
def driving(bench):
    bench.press("grip")
    bench.move(0.4, shift=headset(left=0.06))
    return bench


def assert_needs_a_new_press(bench):
    bench.hold(0.6)
    assert not any(outcome.command_sent for outcome in bench.move(0.5, shift=headset(up=0.05)))
    bench.press("grip")
    first = bench.hold()[0]
    assert first.command_sent
    assert first.q_target == pytest.approx(first.q_actual, abs=1e-6)


def test_feedback_solution_and_action_are_of_one_cycle(driving):
    for _ in range(20):
        before = driving.outcomes[-1]
        (outcome,) = driving.move(1 / 90, shift=headset(left=0.002))
        assert outcome.control_seq == before.control_seq + 1
        assert outcome.feedback_monotonic_ns == outcome.control_monotonic_ns == outcome.action_monotonic_ns
        assert np.array_equal(outcome.q_actual, driving.arm.q)
        assert np.array_equal(outcome.q_target, driving.arm.received[-1].q)
        assert max(driving.kinematics.forward(outcome.q_actual).distance_to(outcome.tcp_current)) == 0
        # The target moves 2 mm a cycle, so a neighbouring cycle's solution would miss it.
        assert driving.kinematics.forward(outcome.q_qp_raw).distance_to(outcome.tcp_final_target)[0] < 5e-4


def test_no_action_is_valid_until_the_cycle_after_the_press(bench):
    waiting = [*bench.hold(0.1), bench.press("grip")]
    assert not any(outcome.action_valid or outcome.command_sent for outcome in waiting)
    assert {outcome.action_monotonic_ns for outcome in waiting} == {-1}
    first = bench.hold()[0]
    assert (first.command_sent, first.action_valid, first.source) == (True, True, Source.OPERATOR)


def test_releasing_grip_brakes_and_then_holds_the_last_target(driving):
    speed_deg_s = np.degrees(np.abs(driving.outcomes[-1].q_target - driving.outcomes[-2].q_target).max()) * 90
    released = driving.hold(0.5, grip=False)
    braking = [outcome for outcome in released if outcome.command_sent]
    assert 0 < len(braking) <= math.ceil(speed_deg_s / 600 * 90) + 2  # the jerk limit adds two cycles
    speeds = [outcome.tcp_command_velocity[1] for outcome in driving.outcomes[-len(released) - 1 :]]
    assert speeds[1] < 0.97 * speeds[0]  # braking begins in the cycle of the release
    assert {outcome.source for outcome in braking} == {Source.OPERATOR}
    for outcome in released[len(braking) :]:
        assert (outcome.command_sent, outcome.action_valid, outcome.source) == (False, True, Source.NONE)
        assert np.array_equal(outcome.q_target, driving.arm.received[-1].q)
    driving.assert_within_limits()


def test_pressing_again_while_the_arm_brakes_does_not_pull_it_back(driving):
    driving.press("grip")
    left_m = np.array([outcome.tcp_command.position[1] for outcome in driving.hold(0.5)])
    assert (np.maximum.accumulate(left_m) - left_m).max() < 5e-5
    driving.assert_within_limits()


def test_a_failed_qp_holds_the_last_target_and_is_marked(driving, monkeypatch):
    solve = driving.kinematics.solve
    unsolvable = Pose(np.full(3, math.nan), ORIGIN.rotation)
    with monkeypatch.context() as patch:
        patch.setattr(driving.kinematics, "solve", lambda q, _, *bounds: solve(q, unsolvable, *bounds))
        before = driving.outcomes[-1]
        failed = driving.move(0.3, shift=headset(left=0.02))
    for outcome in failed:
        assert outcome.qp_attempted and not outcome.qp_success
        assert outcome.command_sent and outcome.action_valid
    assert np.array_equal(failed[0].q_qp_raw, before.q_target)
    assert np.array_equal(failed[-1].q_target, failed[8].q_target)
    assert driving.cycle.guard.fault_count == 0
    assert sum("QP failed" in line for line in driving.said) == 1
    assert driving.hold(1)[-1].qp_success
    assert driving.tcp.position[1] == pytest.approx(0.08, abs=1e-4)
    driving.assert_within_limits()


def test_a_failed_send_is_invalid_counted_and_a_fault(driving):
    last = driving.outcomes[-1].q_target
    driving.arm.send_fails = True
    failed = driving.hold()[0]
    assert (failed.command_sent, failed.action_valid, failed.action_monotonic_ns) == (False, False, -1)
    assert np.array_equal(failed.q_target, last)
    assert (driving.cycle.send_failure_count, driving.cycle.guard.fault_count, driving.arm.stops) == (1, 1, 1)
    driving.arm.send_fails = False
    assert_needs_a_new_press(driving)


def test_grip_held_from_the_start_moves_nothing(bench):
    bench.hold(grip=True)
    assert_needs_a_new_press(bench)


def test_when_packets_stop_the_arm_is_still_within_the_timeout_and_does_not_leap_on_their_return(driving):
    driving.move(0.1, shift=headset(left=0.2))
    gap = driving.silence(1)
    assert np.array_equal(gap[18].q_target, gap[-1].q_target)
    assert all(outcome.action_valid for outcome in gap)
    assert driving.cycle.guard.fault_count == 0
    driving.hold(position=(0.4, 0.1, 0.0))
    assert_needs_a_new_press(driving)
    driving.assert_within_limits()


def test_a_gap_shorter_than_the_timeout_keeps_the_clutch(driving):
    driving.silence(0.15)
    driving.move(0.3, shift=headset(left=0.04))
    driving.hold(0.5)
    assert driving.tcp.position[1] == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize("down_before", [False, True])
def test_buttons_that_are_down_after_a_gap_are_not_presses(bench, down_before):
    def both_hands(down):
        buttons = {"primary": down, "secondary": down, "trigger": float(down)}
        return bench.step(Packet("right", **buttons), Packet("left", **buttons))

    both_hands(False)
    both_hands(down_before)
    hand, other = bench.cycle.hand, bench.cycle.other_hand
    buttons = (hand.primary, hand.secondary, hand.trigger, other.secondary)
    target = bench.silence(0.3)[-1].gripper.target
    for _ in range(100):
        assert not any(button.down for button in buttons)
        outcome = both_hands(True)
        assert (outcome.source, outcome.gripper.target) == (Source.NONE, target)
    assert [button.count for button in buttons] == [down_before] * 4


def test_a_click_between_two_cycles_is_counted_and_b_is_not_while_grip_is_held(bench):
    bench.step(Packet(), Packet(secondary=True), Packet())
    bench.step(Packet(grip=True), Packet(grip=True, secondary=True), Packet(secondary=True))
    assert bench.cycle.hand.secondary.count == 1


def test_an_arm_hears_only_its_own_hand():
    bench = Bench(side="left")
    for hand, drives in (("right", False), ("left", True)):
        bench.hold(hand=hand, grip=False)
        bench.press("grip")
        assert bench.hold()[0].command_sent == drives


@pytest.mark.parametrize("jump", [{"position": (0.0, 0.5, 0.0)}, {"quaternion": (0.0, 0.7071, 0.0, 0.7071)}])
def test_a_jump_of_the_pose_is_not_chased(driving, jump):
    held = driving.hold(0.5)[-1].q_target
    assert driving.hold(0.5, **jump)[-1].q_target == pytest.approx(held, abs=1e-6)
    assert driving.has_said("tracking fault")
    assert_needs_a_new_press(driving)


def test_without_feedback_at_most_one_timeout_of_targets_is_sent(driving):
    driving.arm.silent = True
    assert sum(outcome.command_sent for outcome in driving.move(5, shift=headset(left=0.1))) <= 9
    guard = driving.cycle.guard
    assert "no joint feedback within 100 ms" in guard.fault
    assert (guard.feedback_valid, guard.fault_count, driving.arm.stops) == (False, 1, 1)
    driving.arm.silent = False
    assert_needs_a_new_press(driving)


def test_a_press_during_an_arm_error_does_not_start_the_arm_when_the_error_goes(driving):
    driving.arm.error = "joint3 is not enabled"
    assert not driving.hold()[0].command_sent
    driving.press("grip")
    assert driving.has_said("not moving: joint3")
    driving.arm.error = ""
    assert_needs_a_new_press(driving)


def test_an_arm_that_moves_but_falls_far_behind_is_stopped(driving):
    driving.arm.gain = 0.002
    driving.move(1.5, shift=headset(left=0.3))
    assert driving.has_said("over 20 degrees from its target")
    assert driving.arm.stops == 1
    driving.arm.gain, driving.arm.target = 0.3, None
    assert_needs_a_new_press(driving)


AWAY_DEG = [25, 20, 10, 80, -10, 60, 30]


def test_a_homes_slowly_through_the_limiter():
    bench = Bench(start_deg=AWAY_DEG)
    bench.press("primary")
    homing = bench.hold(2)
    assert {outcome.source for outcome in homing if outcome.command_sent} == {Source.HOMING}
    assert np.degrees(homing[-1].q_target) == pytest.approx(HOME_DEG, abs=1e-6)
    assert (homing[-1].source, bench.said[-1]) == (Source.NONE, "home")
    assert np.degrees(np.abs(np.diff([outcome.q_target for outcome in homing], axis=0)).max()) * 90 <= 30 + 1e-6
    bench.assert_within_limits()


def test_a_is_ignored_while_grip_is_held_and_afterwards(driving):
    driving.press("primary")
    assert Source.HOMING not in {outcome.source for outcome in driving.hold(0.2) + driving.hold(0.5, grip=False)}


@pytest.mark.parametrize("interrupt", [lambda bench: bench.hold(0.4, grip=True), lambda bench: bench.silence(0.4)])
def test_grip_or_a_lost_controller_ends_homing(interrupt):
    bench = Bench(start_deg=AWAY_DEG)
    bench.press("primary")
    bench.hold(0.3)
    interrupt(bench)
    assert not any(outcome.command_sent for outcome in bench.move(1, shift=headset(up=0.1)))
    assert np.degrees(bench.arm.q[6]) > 10
    bench.assert_within_limits()


def test_homing_that_never_arrives_stops_at_its_deadline():
    bench = Bench(start_deg=[10, *HOME_DEG[1:]])
    bench.arm.gain = 0.004  # it creeps, so it is not blocked
    bench.press("primary")
    assert 2 < sum(outcome.command_sent for outcome in bench.hold(5)) / 90 < 3
    assert bench.arm.stops == 1
    assert bench.has_said("degrees away after")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"home_deg": []}, "home_deg is not set"),
        ({"workspace": {"min_m": [-1, -1, 0], "max_m": [0.3, 1, 1]}}, "crosses workspace.max_m in x"),
        (
            {
                "workspace": {
                    "min_m": [-1] * 3,
                    "max_m": [1] * 3,
                    "keep_out": {"radius_m": 0.02, "centre_m": [0.32, 0.19]},
                }
            },
            "crosses workspace.keep_out",
        ),
    ],
)
def test_homing_is_refused_before_it_moves(changes, reason):
    bench = Bench(start_deg=[60, *HOME_DEG[1:]], **changes)
    bench.press("primary")
    bench.hold(0.5)
    assert not bench.arm.received
    assert bench.has_said(reason)
