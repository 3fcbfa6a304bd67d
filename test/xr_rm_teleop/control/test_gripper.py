import pytest

from teleop_bench import Bench


def status(bench):
    gripper = bench.hold()[0].gripper
    return gripper.target, gripper.state, gripper.pending, gripper.failed


@pytest.fixture
def bench():
    bench = Bench()
    bench.hold()
    bench.gripper.work(0)
    return bench


def test_the_gripper_opens_once_the_arm_is_there_and_counts_as_open_only_when_it_acknowledges():
    bench = Bench()
    bench.arm.link_problem = "connecting"
    assert status(bench) == (0, 0, False, False)
    bench.arm.link_problem = ""
    assert status(bench) == (1, 0, True, False)
    assert not bench.gripper.status.initialised
    bench.gripper.work(0)
    assert status(bench) == (1, 1, False, False)
    assert bench.gripper.status.initialised


@pytest.mark.parametrize("grip", [False, True])
def test_trigger_changes_the_target_in_its_own_cycle_and_the_state_on_acknowledgement(bench, grip):
    bench.hold(grip=grip)
    pressed = bench.press("trigger").gripper
    assert (pressed.target, pressed.state, pressed.pending) == (0, 1, True)
    assert bench.hold(0.5)[-1].gripper == pressed
    bench.gripper.work(0)
    assert status(bench) == (0, 0, False, False)


def test_a_finger_that_trembles_at_the_threshold_is_one_press(bench):
    for trigger in (0.3, 0.49, 0.5, 0.48, 0.52, 0.47, 0.9):
        bench.hold(trigger=trigger)
        bench.gripper.work(0)
    assert bench.fingers.moves == [1, 0]


def test_a_failure_is_counted_and_leaves_the_state_and_the_next_press_tries_again(bench):
    bench.fingers.fails = True
    bench.press("trigger")
    bench.gripper.work(0)
    assert status(bench) == (0, 1, False, True)
    bench.fingers.fails = False
    bench.press("trigger")
    bench.gripper.work(0)
    assert status(bench) == (0, 0, False, False)
    assert bench.gripper.status.failure_count == 1


def test_a_press_during_a_command_is_carried_out_after_it(bench, monkeypatch):
    bench.press("trigger")
    with monkeypatch.context() as patch:
        patch.setattr(bench.fingers, "move", lambda _: bench.press("trigger"))
        bench.gripper.work(0)
    assert status(bench) == (1, 0, True, False)
    bench.gripper.work(0)
    assert status(bench) == (1, 1, False, False)


@pytest.mark.parametrize("open_on_start", [False, True])
def test_a_gripper_that_was_not_opened_at_the_start_waits_for_trigger_and_then_opens(open_on_start):
    bench = Bench(gripper={"model": "dh_ag95", "open_on_start": open_on_start})
    bench.fingers.fails = True
    for _ in range(3):
        bench.hold(1)
        bench.gripper.work(0)
    assert bench.fingers.moves == [1] * open_on_start
    bench.fingers.fails = False
    bench.press("trigger")
    bench.gripper.work(0)
    assert status(bench) == (1, 1, False, False)
