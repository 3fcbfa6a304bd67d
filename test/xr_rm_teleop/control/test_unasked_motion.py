"""A blocked arm, a hand that runs ahead, a wall and a wild run, on both robots and at every real lag."""

import functools
import math

import numpy as np
import pytest

from act_lifecycle.interfaces.codes import Source
from cr5_teleop import CR5
from run_owner import Owner, pose_row
from teleop_bench import HOME_DEG, RIG, Bench, ServoArm, headset
from xr_rm_teleop.control.geometry import Pose
from xr_rm_teleop.control.runs.action_queue import JOINTS, POSE
from xr_rm_teleop.control.runs.rules import Close

ROBOTS = {"rm75": {"home_deg": HOME_DEG}, "cr5": CR5}
FIRST_RUN = {}  # the default limits
every_lag = pytest.mark.parametrize("lag_s", [0.03, 0.15, 0.5])


@pytest.fixture(params=ROBOTS)
def make(request):
    def make(lag_s=0.03, arm=(), **changes):
        robot, servo = ROBOTS[request.param], functools.partial(ServoArm, lag_s=lag_s, **dict(arm))
        return Bench(robot["home_deg"], servo, **robot, **changes)

    return make


def drive_and_rest(bench):
    bench.press("grip")
    bench.move(0.8, shift=headset(left=0.1))
    bench.hold(2, grip=False)


def turning(bench, count, step_deg=0.5):
    """Joint targets that turn the first joint on from the last command."""
    q = bench.cycle.limiter.command.q
    return q + np.radians(step_deg) * np.arange(count)[:, None] * np.eye(len(q))[0]


def assert_stays_when_freed(bench):
    at = bench.arm.q
    bench.arm.blocked = False
    bench.silence(1.5)
    assert np.degrees(np.abs(bench.arm.q - at).max()) < 0.01


def release(bench):
    bench.press("grip")
    bench.move(0.2, shift=headset(up=0.04))
    bench.hold(0.1, grip=False)


def lose_headset(bench):
    bench.press("grip")
    bench.move(0.2, shift=headset(up=0.04))


def end_run(bench):
    owner = Owner(bench)
    owner.send(turning(bench, 8))
    owner.wait(0.25)
    owner.runs.request_queue.put(Close(owner.id, "done"))


def stop_homing(bench):
    bench.press("primary")
    bench.hold(0.2)
    bench.hold(grip=True)


@every_lag
@pytest.mark.parametrize("push", [release, lose_headset, end_run, stop_homing])
def test_a_blocked_arm_is_a_fault_in_time_and_stays_still_when_it_is_freed(make, lag_s, push):
    drive_and_rest(bench := make(lag_s))
    first, before = len(bench.outcomes), bench.outcomes[-1].q_target
    bench.arm.blocked = True
    push(bench)
    commanded = next(each for each in bench.outcomes[first:] if np.degrees(abs(each.q_target - before).max()) > 0.5)
    while bench.now_ns < commanded.control_monotonic_ns + (0.5 + lag_s) * 1e9:
        bench.step()
    assert "see whether the arm is blocked" in bench.cycle.guard.fault
    bench.silence(1)
    assert_stays_when_freed(bench)
    assert (bench.cycle.guard.fault_count, bench.arm.stops) == (1, 1)


def test_an_arm_that_is_blocked_before_its_lag_is_known_is_a_fault_soon_after_the_longest_lag(make):
    bench = make()
    bench.arm.blocked = True
    release(bench)
    bench.silence(bench.settings.longest_lag_s)
    assert bench.cycle.guard.fault_count == 1
    assert_stays_when_freed(bench)


@every_lag
def test_an_arm_that_is_blocked_on_its_way_after_the_release_keeps_no_target(make, lag_s):
    bench = make(lag_s)
    bench.press("grip")
    bench.move(0.7, shift=headset(left=0.15))
    while np.degrees(abs(bench.arm.q - bench.hold(grip=False)[0].q_target).max()) > 1.5:
        assert len(bench.outcomes) < 3 * bench.rate_hz
    bench.arm.blocked = True
    bench.hold(2.5)  # encoder noise may count as one more movement, which restarts the wait
    assert bench.arm.stops == 1
    assert_stays_when_freed(bench)
    bench.press("grip")
    assert np.degrees(abs(bench.hold()[0].q_target - bench.arm.q).max()) < 0.1


@every_lag
@pytest.mark.parametrize("smooth", [False, True])
def test_a_healthy_arm_is_never_a_fault_and_never_stopped(make, lag_s, smooth):
    bench, random = make(lag_s, {"smooth": smooth}), np.random.default_rng(1)
    for _ in range(6):
        bench.press("grip")
        shift, turn = random.normal(size=(2, 3)) * random.choice([0.004, 0.03, 0.1]) * [[1], [4]]
        for sign in (1, -1, 0.3):
            bench.move(random.uniform(0.1, 0.8), shift=sign * shift, turn=sign * turn)
        bench.hold(random.choice([0.05, 1.5]), grip=bool(random.integers(2)))
    bench.hold(grip=False)
    bench.press("primary")
    bench.hold(4)
    assert (bench.cycle.guard.fault_count, bench.arm.stops, bench.said[-1]) == (0, 0, "home")


@every_lag
def test_the_lowest_jerk_limit_makes_no_false_fault_and_hides_no_blocked_arm(make, lag_s):
    bench = make(lag_s, limits=RIG["limits"] | {"joint_jerk_deg_s3": 12_000})
    bench.press("grip")
    for sign in (1, -1, 1):
        bench.move(0.4, shift=headset(left=0.1 * sign))
    bench.hold(0.3, grip=False)
    bench.press("primary")
    bench.hold(3)
    assert (bench.cycle.guard.fault_count, bench.arm.stops, bench.said[-1]) == (0, 0, "home")
    bench.assert_within_limits()
    bench.arm.blocked = True
    release(bench)
    bench.silence(lag_s + 0.5 + 0.05)  # smoothing delays the start of the motion
    assert "see whether the arm is blocked" in bench.cycle.guard.fault
    assert_stays_when_freed(bench)


@pytest.mark.parametrize("smooth", [False, True])
def test_a_long_fast_turn_is_no_fault_on_an_arm_that_lags_half_a_second(make, smooth):
    limits = {"tcp_speed_m_s": 1.5, "tcp_angular_speed_deg_s": 170, "joint_speed_deg_s": 170}
    bench = make(0.5, {"smooth": smooth}, limits=limits | {"joint_acceleration_deg_s2": 900})
    owner = Owner(bench)
    owner.send(turning(bench, 26, step_deg=5))
    owner.wait(3)
    assert np.degrees(np.ptp([sent.q[0] for sent in bench.arm.received])) > 120
    assert (bench.cycle.guard.fault_count, bench.arm.stops) == (0, 0)


def test_a_cr5_that_lags_as_much_as_the_slowest_one_measured_is_no_fault():
    bench = Bench(CR5["home_deg"], functools.partial(ServoArm, lag_s=0.77), **CR5)
    drive_and_rest(bench)
    drive_and_rest(bench)
    assert (bench.cycle.guard.fault_count, bench.arm.stops) == (0, 0)


@every_lag
def test_a_lagging_arm_is_not_pulled_back_by_a_release_or_by_the_next_press(make, lag_s):
    bench = make(lag_s)
    bench.press("grip")
    bench.move(0.9, turn=headset(up=1.3))
    bench.hold(0.2, grip=False)
    bench.hold(1.5, grip=True)
    yaws = np.diff([bench.arm.received[0].tcp.displacement_to(sent.tcp)[1][2] for sent in bench.arm.received])
    assert yaws.min() > -1e-4 and yaws.sum() > 1
    assert (bench.cycle.guard.fault_count, bench.arm.stops) == (0, 0)


def test_a_steady_sag_does_not_add_up_over_long_releases(make):
    bench = make()
    bench.arm.sag_rad = 0.01
    ends = []
    for sign in (1, -1) * 3:
        bench.press("grip")
        bench.move(0.4, shift=headset(left=0.04 * sign))
        bench.hold(0.2)
        ends.append(bench.hold(2, grip=False)[-1].tcp_command)
    assert ends[1].distance_to(ends[-1])[0] < 0.001 and not bench.cycle.guard.fault_count


@pytest.mark.parametrize("motion", [{"shift": headset(left=0.3)}, {"turn": headset(up=1.5)}])
def test_the_arm_goes_on_for_at_most_30_mm_and_10_degrees_after_a_fast_hand_and_then_follows_again(make, motion):
    bench = make(limits=FIRST_RUN)
    bench.press("grip")
    bench.move(0.6, **motion)
    stopped = bench.tcp
    bench.hold(2)
    shift_m, turn_rad = stopped.distance_to(rested := bench.tcp)
    assert 0.8 < max(shift_m / 0.03, turn_rad / math.radians(10)) <= 1
    bench.move(0.5, shift=headset(up=0.02))
    bench.hold(0.3)
    assert bench.tcp.position - rested.position == pytest.approx([0, 0, 0.02], abs=2e-4)


@pytest.mark.parametrize("wall_m", [0.02, 0.001, -0.01])
def test_repeated_faults_at_a_wall_do_not_move_it(make, wall_m):
    start = make().hold()[0].tcp_current.position
    wall_y = start[1] + wall_m
    bench = make(workspace=RIG["workspace"] | {"max_m": [0.9, wall_y, 1.2]})
    for _ in range(8):
        owner = Owner(bench)
        owner.send(turning(bench, 15))
        owner.wait(0.6)
        bench.arm.error = "collision"
        bench.hold()
        bench.arm.error = ""
        bench.hold(0.6)
    ys = [sent.tcp.position[1] for sent in bench.arm.received]
    assert wall_y - 0.002 < max(ys) <= max(wall_y, ys[0]) + 1e-9


def ahead(bench, kind, count, step_m):
    """Targets that move the tool sideways from where it was last sent."""
    if kind == JOINTS:
        return turning(bench, count, math.degrees(step_m / 0.4))
    tcp = bench.cycle.limiter.command.tcp
    return [pose_row(Pose(np.add(tcp.position, (0, step_m * step, 0)), tcp.rotation)) for step in range(count)]


@pytest.mark.parametrize("kind", [JOINTS, POSE])
@pytest.mark.parametrize(("step_m", "reason"), [(0.08, "limit 300 mm"), (0.02, "for 1.5 s")])
def test_a_run_that_is_held_far_back_ends_with_the_reason(make, kind, step_m, reason):
    start_y = make().hold()[0].tcp_current.position[1]
    owner = Owner(bench := make(workspace=RIG["workspace"] | {"max_m": [0.9, start_y + 0.03, 1.2]}))
    targets = list(ahead(bench, kind, 10, step_m))
    owner.send(targets + targets[-1:] * 90, kind=kind)
    last = owner.wait(2.2)[-5:]
    assert "back from its target" in owner.runs.end and reason in owner.runs.end
    assert {outcome.source for outcome in last} == {Source.NONE}


@pytest.mark.parametrize("kind", [JOINTS, POSE])
@pytest.mark.parametrize("chunk", [5, 20])
def test_a_policy_from_a_rig_three_times_as_fast_runs_at_first_run_speeds(make, kind, chunk):
    owner = Owner(bench := make(limits=FIRST_RUN))
    for _ in range(90 // chunk):
        owner.send(ahead(bench, kind, chunk, 0.01), kind=kind)
        owner.wait(chunk / 30 + 0.05)
    assert owner.runs.open_id, owner.runs.end


@pytest.mark.parametrize(("every_s", "ends"), [(0.07, True), (0.4, True), (0.8, False)])
def test_a_run_whose_gripper_chatters_ends_with_the_reason(make, every_s, ends):
    owner, targets = Owner(bench := make()), []
    for number in range(10):
        owner.send(turning(bench, 1), gripper=(0.45, 0.55)[number % 2] if every_s < 0.1 else number % 2)
        targets += [outcome.gripper.target for outcome in owner.wait(every_s)]
    assert ("the gripper chatters" in owner.runs.end) == ends
    assert np.count_nonzero(np.diff(targets)) == (6 if ends else 9)
