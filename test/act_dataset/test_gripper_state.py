from types import SimpleNamespace

import numpy as np
import pytest

from act_dataset.gripper import GripperState as State
from act_dataset.gripper import GripperTracker, gripper_states, is_open, sample_is_open

TRAVEL_MM, FPS = 95, 30


def pick(fruit_mm, closed_target=0.0, noise=0.0):
    """Told to close at 1 s and to open at 3 s. The fingers start 0.1 s late, and need 0.5 s for their travel."""
    times_s = np.arange(5 * FPS) / FPS
    targets = np.where((times_s >= 1) & (times_s < 3), closed_target, 1.0)
    measured = [1.0] * 3
    for target in targets[:-3]:
        measured.append(max(measured[-1] + np.clip(target - measured[-1], -2 / FPS, 2 / FPS), fruit_mm / TRAVEL_MM))
    return times_s, targets, (measured + np.random.default_rng(1).uniform(-noise, noise, len(times_s))).clip(0, 1)


def phases(states):
    return [state for state, before in zip(states, [None, *states], strict=False) if state != before]


@pytest.mark.parametrize("fruit_mm", [3, 20, 56, 70, 85, 90, 94])
@pytest.mark.parametrize("squeeze_mm", [3, 95])
def test_any_fruit_that_fits_is_held_whether_squeezed_by_trigger_or_gently(fruit_mm, squeeze_mm):
    times_s, targets, measured = pick(fruit_mm, max(fruit_mm - squeeze_mm, 0) / TRAVEL_MM, noise=0.002)
    states = gripper_states(times_s, targets, measured)
    assert [state for state in phases(states) if state != State.MOVING] == [State.OPEN, State.HOLDING, State.OPEN]
    assert is_open(targets, measured).tolist() == [state == State.OPEN for state in states]


def test_fingers_that_close_on_nothing_never_hold():
    assert phases(gripper_states(*pick(0))) == [State.OPEN, State.MOVING, State.CLOSED, State.MOVING, State.OPEN]


@pytest.mark.parametrize(("target", "measured"), [(0, 1), (1, 0.5)])
def test_fingers_that_do_not_move_are_stuck(target, measured):
    assert gripper_states([0, 1], [target] * 2, [measured] * 2) == [State.MOVING, State.STUCK]


def test_a_target_that_wavers_near_open_is_no_grasp():
    targets = np.random.default_rng(2).uniform(0.85, 1, 3000)
    states = gripper_states(np.arange(3000) / FPS, targets, np.roll(targets, 2))
    assert not any(state.grasping for state in states)


def sample(target, state, measured_ns=-1, **flags):
    flags = {"initialised": True, "pending": False, "failed": False} | flags
    values = {"target": target, "state": state, "monotonic_ns": measured_ns, **flags}
    return SimpleNamespace(**{f"gripper_{name}": value for name, value in values.items()})


@pytest.mark.parametrize(
    ("target", "state", "measures", "flags", "expected"),
    [
        (1, 1, False, {}, State.OPEN),
        (0, 0, False, {}, State.CLOSED),
        (0, 1, False, {"pending": True}, State.MOVING),
        (1, 1, False, {"pending": True}, State.MOVING),
        (0, 0, False, {"initialised": False}, State.UNKNOWN),
        (1, 0.99, True, {"pending": True}, State.OPEN),
        (0, 0.74, True, {"pending": True}, State.HOLDING),
        (0, 0.74, True, {"failed": True}, State.FAILED),
        (0.85, 0.85, True, {}, State.PARTLY_OPEN),
    ],
)
def test_a_control_sample_counts_only_what_the_gripper_confirmed(target, state, measures, flags, expected):
    tracker = GripperTracker()
    for now_ns in (10**9, 2 * 10**9):
        tracker.update_from(last := sample(target, state, now_ns if measures else -1, **flags))
    assert tracker.state == expected
    assert sample_is_open(last) == (expected == State.OPEN)


def test_a_measurement_that_is_only_repeated_shows_no_standstill():
    tracker = GripperTracker()
    assert {tracker.update_from(sample(0, 0.7, 10**9)) for _ in range(200)} == {State.MOVING}
