import numpy as np
import pytest

from act_dataset.gripper import GripperTracker
from act_dataset.robots import CR5, RM75
from act_policy_lifecycle.inference.schedule import Schedule, with_hysteresis
from act_policy_lifecycle.inference.step_log import Inference, StepLog
from act_policy_lifecycle.trials.pick_end import PickEnd

MS = 1_000_000
PERIOD_NS = round(1e9 / 30)
START_NS = 10**12


def play(policy, latency_ms, *, robot=RM75, held=None, max_steps=200, overlap=True, replan_steps=5, fade=5):
    """Run a schedule on a made-up clock. `policy` gets the observation's time, in steps."""
    held = np.zeros(robot.width) if held is None else held
    schedule = Schedule(
        robot, held, fps=30, overlap=overlap, replan_steps=replan_steps, max_steps=max_steps, crossfade_steps=fade
    )
    log, now_ns = StepLog(), START_NS
    while not schedule.complete:
        assert len(log.inferences) < 3 * max_steps, "it makes no progress"
        observed_ns = max(now_ns, schedule.observe_at_ns)
        now_ns = observed_ns + round(latency_ms() * MS)
        timed = schedule.accept(policy((observed_ns - START_NS) / PERIOD_NS), observed_ns, now_ns)
        assert (timed.times_ns >= now_ns + PERIOD_NS).all(), "it changed an action that the arm was heading for"
        log.add(Inference(0, 0, 0, 0, timed.late, timed.first_step, timed.times_ns.tolist(), timed.actions.tolist()))
    return log, np.array([step.due_ns for step in log.steps]), np.array([step.action for step in log.steps])


def ramp(step, horizon=10):
    """Each action's value is the time that it is meant for."""
    return np.column_stack([step + np.arange(horizon)] * 7 + [np.ones(horizon)])


def test_serial_runs_the_first_actions_of_each_reply_and_observes_only_when_they_are_done():
    observed = []
    _, due_ns, actions = play(lambda step: observed.append(step) or ramp(0), lambda: 60, overlap=False, max_steps=13)
    assert actions[:, 0].tolist() == [0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1, 2]
    assert observed[1:] == pytest.approx((due_ns[[4, 9]] - START_NS) / PERIOD_NS)


def test_overlap_never_pauses_and_runs_each_action_at_the_time_it_was_meant_for():
    random = np.random.default_rng(0)
    log, due_ns, actions = play(ramp, lambda: random.uniform(55, 90), fade=0)
    assert set(np.diff(due_ns)) == {PERIOD_NS} and log.actions_per_s == pytest.approx(30)
    assert actions[10:, 0] == pytest.approx((due_ns[10:] - START_NS) / PERIOD_NS, abs=1e-3)


def test_cross_fading_makes_seam_steps_no_larger_than_those_inside_chunks():
    def largest_steps(fade):
        random = np.random.default_rng(1)
        log, _, actions = play(lambda step: ramp(step) + random.normal(0, 1), lambda: 60, fade=fade, max_steps=1000)
        moves, seams = abs(np.diff(actions[:, 0])), np.diff([step.chunk for step in log.steps]) > 0
        return moves[seams].max(), moves[~seams].max()

    (seam, inside), (raw_seam, raw_inside) = largest_steps(5), largest_steps(0)
    assert seam <= inside < raw_seam / 2 and raw_inside < raw_seam


@pytest.mark.parametrize("seed", range(40))
def test_any_latency_and_horizon_give_exactly_max_steps_in_order_and_never_above_the_rate(seed):
    random = np.random.default_rng(seed)
    slowest_ms, longest = random.choice([2, 100, 900]), random.choice([1, 4, 10, 100])
    _, due_ns, actions = play(
        lambda _step: random.uniform(0, 1, (random.integers(1, longest + 1), 8)),
        lambda: random.uniform(0, slowest_ms),
        overlap=seed % 4 > 0,
        replan_steps=random.integers(1, 20),
        fade=random.integers(0, 12),
    )
    assert len(due_ns) == 200 and np.diff(due_ns).min() >= PERIOD_NS
    assert np.isfinite(actions).all() and set(actions[:, 7]) <= {0, 1}


def test_a_server_slower_than_its_horizon_still_moves_the_arm_and_wastes_no_reply():
    log, _, _ = play(ramp, lambda: 700)
    assert not any(inference.late for inference in log.inferences)


def test_a_long_chunk_is_not_left_running_if_the_server_falls_silent():
    log, _, _ = play(lambda step: ramp(step, 500), lambda: 60)
    assert max(len(inference.actions) for inference in log.inferences) <= 15


def test_a_binary_gripper_keeps_its_state_between_the_thresholds():
    assert with_hysteresis(np.array([0.55, 0.45, 0.39, 0.45, 0.59, 0.61, 0.5]), 1, 1).tolist() == [1, 1, 0, 0, 0, 1, 1]


def test_a_ranged_gripper_is_not_faded_and_angles_fade_the_short_way_round():
    replies = iter([(179.0, 300.0), (-179.0, 700.0)] * 50)

    def policy(_step):
        angle, gripper = next(replies)
        return np.tile([0, 0, 0, angle, 0, 0, gripper], (10, 1))

    _, _, actions = play(policy, lambda: 60, robot=CR5, held=np.array([0, 0, 0, 180, 0, 0, 1000.0]))
    assert set(actions[:, 6]) == {300, 700}
    assert (abs(actions[:, 3] - 180) <= 1.01).all() and len(set(actions[:, 3])) > 2


@pytest.mark.parametrize(
    ("grippers", "speed_rad_s", "over"),
    [
        ((1, 0, 1), 0, True),
        ((1, 1, 1), 0, False),
        ((0, 1, 1), 0, False),
        ((1, 0, 0), 0, False),
        ((1, 0, 1), 0.1, False),
    ],
)
@pytest.mark.parametrize("fruit_mm", [0, 56, 70, 90])
def test_a_pick_is_over_only_after_closing_opening_and_resting(grippers, speed_rad_s, over, fruit_mm):
    pick, gripper = PickEnd(), GripperTracker()
    for tenth, target in enumerate(np.repeat(grippers, 15)):
        state = gripper.update(tenth / 10, target, max(target, fruit_mm / 95))
        pick.update(tenth * 100 * MS, [speed_rad_s * tenth / 10] * 7, state)
    assert pick.over == over


def test_a_noisy_open_target_neither_ends_a_pick_nor_keeps_one_from_ending():
    pick, gripper = PickEnd(), GripperTracker()
    now_s = 0.0
    noisy = np.random.default_rng(0).uniform(0.88, 1, 60)
    for targets, over in ((noisy, False), (np.zeros(30), False), (noisy, True)):
        for target, followed in zip(targets, np.roll(targets, 2), strict=True):
            now_s += 1 / 30
            pick.update(round(now_s * 1e9), [0] * 6, gripper.update(now_s, target, max(followed, 70 / 95)))
        assert pick.over == over
