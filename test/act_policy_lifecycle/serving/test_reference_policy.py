"""The reference policy in a world that is not the simulator's: another arm, other cameras, and a blue ball."""

import dataclasses
import itertools
import subprocess
import sys

import numpy as np
import pytest

from act_dataset.finding import DataError
from act_dataset.observation import STATE
from act_dataset.robots import CR5
from act_policy_lifecycle.serving.reference.motion import Motion
from act_policy_lifecycle.serving.reference.policy import Demonstration, ReferencePolicy
from episode_layouts import write_rm75

REGION_M = (0.35, -0.15, 0.1), (0.5, 0.15, 0.25)
HOME = np.array([250, 0, 400, 180, 0, 0, 1000.0])
BIN_MM = (200, 300, 300)
PAUSE = 20
# Where each camera is, and its right, down and forward.
CAMERAS = {
    "observation/image": ((0.42, -0.8, 0.18), [(1, 0, 0), (0, 0, -1), (0, 1, 0)]),
    "observation/wrist_image": ((0.42, 0, 0.8), [(1, 0, 0), (0, -1, 0), (0, 0, -1)]),
}


def view(ball_m):
    images = {}
    for key, (eye_m, axes) in CAMERAS.items():
        images[key] = image = np.full((128, 128, 3), 120, np.uint8)
        image[5:20, 5:20] = (20, 30, 220)  # as blue as the ball, but always there
        if ball_m is not None:
            *across_m, depth_m = np.array(axes) @ np.subtract(ball_m, eye_m)
            x, y = np.multiply(across_m, 150 / depth_m) + 63.5
            rows, columns = np.indices((128, 128))
            image[np.hypot(columns - x, rows - y) < 150 * 0.03 / depth_m] = (20, 30, 220)
    return images


def episode(ball_m, pace=40, prompt="Pick."):
    knots = np.cumsum([0, 5, pace, PAUSE, pace, 5, 10])
    points = np.array([HOME[:3], HOME[:3], ball_m * 1000, ball_m * 1000, BIN_MM, BIN_MM, BIN_MM])
    actions = np.tile(HOME, (knots[-1], 1))
    actions[:, :3] = np.transpose([np.interp(np.arange(knots[-1]), knots, axis) for axis in points.T])
    actions[knots[2] + 2 : knots[5], 6] = 0
    return Demonstration(CR5, 30.0, prompt, Motion(np.vstack([HOME, actions[:-1]]), actions), view(ball_m), ball_m)


@pytest.fixture(scope="module")
def episodes():
    random = np.random.default_rng(0)
    return [episode(ball_m, random.integers(30, 50)) for ball_m in random.uniform(*REGION_M, (8, 3))]


@pytest.fixture(scope="module")
def policy(episodes):
    return ReferencePolicy(episodes)


def connect(policy, replan_steps):
    return policy.connect(itertools.count(0, replan_steps / 30).__next__)


def roll_out(infer, ball_m, replan_steps, state=HOME):
    states, images = [state], view(ball_m)
    while len(states) < 220:
        states.extend(infer({STATE: states[-1], **images})["actions"][:replan_steps])
    return np.array(states)


def assert_picked(states, ball_m):
    closed = states[states[:, 6] == 0]
    # It stays on the ball for as long as the episodes let the fingers close.
    assert np.linalg.norm(closed[: PAUSE - 5, :3] - ball_m * 1000, axis=1).max() < 6
    assert states[-1] == pytest.approx([*BIN_MM, *HOME[3:]], abs=1)
    assert np.abs(np.diff(states[:, :3], axis=0)).max() < 25


@pytest.mark.parametrize("replan_steps", [1, 5, 50])
def test_it_picks_at_new_places_one_after_another(policy, replan_steps):
    infer = connect(policy, replan_steps)
    for ball_m in np.random.default_rng(replan_steps).uniform(*REGION_M, (4, 3)):
        assert_picked(roll_out(infer, ball_m, replan_steps), ball_m)


def test_from_nearby_it_first_goes_to_where_the_episodes_looked_from(policy):
    ball_m = np.mean(REGION_M, axis=0)
    assert_picked(roll_out(connect(policy, 5), ball_m, 5, np.add(HOME, (30, 0, -20, 4, 0, 0, 0))), ball_m)


def test_far_from_anything_taught_it_stands_still(policy):
    state = np.add(HOME, (0, -400, 0, 0, 0, 0, 0))
    assert (roll_out(connect(policy, 5), REGION_M[0], 5, state) == state).all()


@pytest.mark.parametrize(("ball_m", "words"), [(None, "no camera shows"), ((0.42, 0, -0.09), "from the nearest place")])
def test_it_does_not_guess(policy, ball_m, words):
    with pytest.raises(DataError, match=words):
        policy.connect()({STATE: HOME, **view(ball_m)})


def test_episodes_that_cannot_teach_it_are_refused(episodes):
    for given, words in (
        (episodes[:5], "found 5 episodes"),
        ([episodes[0]] * 8, "somewhere new each time"),
        ([dataclasses.replace(each, place_m=episodes[0].place_m) for each in episodes], "somewhere new each time"),
        ([*episodes, episode(episodes[0].place_m, prompt="Push.")], "2 prompts"),
    ):
        with pytest.raises(DataError, match=words):
            ReferencePolicy(given)


def test_serving_needs_no_ros_and_explains_a_folder_with_too_few_episodes(tmp_path):
    write_rm75(tmp_path / "episode_0.hdf5")
    code = (
        "import runpy, sys; sys.modules.update(rclpy=None, act_lifecycle=None, xr_rm_sim=None);"
        "runpy.run_module('act_policy_lifecycle.serve_cli', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "need 6; record more" in done.stderr
