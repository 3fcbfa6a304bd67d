"""The second rig, through the same nodes: one pick is recorded, checked, exported, replayed and learned from."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from act_dataset.evaluation.file import load_evaluation
from act_dataset.observation import STATE, describe
from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from act_dataset.robots import CR5
from act_policy_lifecycle.serving.server import serving
from commands import ACT, ACT_DATA
from isolation import wait_for
from sim_rig import SimRig


@pytest.fixture(scope="module")
def rig():
    with SimRig(rig="cr5") as rig:
        yield rig.act_up("--sim").attach()


@pytest.fixture(scope="module")
def pick(rig):
    pick = rig.operator.pick(rig.status.wait_for)
    assert pick.in_basket and pick.state.startswith("SAVED"), pick
    return Path(pick.state.partition(": ")[2]), pick.tomato_m


def act(rig, *arguments):
    environment = {**os.environ, "ROS_DOMAIN_ID": str(rig.domain_id)}
    done = subprocess.run(
        [*ACT, *map(str, arguments)],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=90,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def picks_again(rig, tomato_m, *arguments):
    rig.sim.place_tomato(tomato_m)
    before = rig.sim.observe().tomatoes_in_basket
    act(rig, *arguments)
    wait_for(lambda: rig.sim.observe().tomatoes_in_basket > before, "the tomato to land in the basket")
    rig.operator.go_home()


def test_the_pick_is_fit_for_training_and_exports(pick, tmp_path):
    path, _ = pick
    verdict = check_file(path, deep=True)
    assert verdict.findings == ()
    assert verdict.figures.grade in ("excellent", "good")  # two random losses are 1% of a pick
    subprocess.run([*ACT_DATA, "export", path, "--out", tmp_path / "set"], check=True, timeout=90)
    features = json.loads((tmp_path / "set/meta/info.json").read_text())["features"]
    assert features["action"]["names"] == list(CR5.state_names)
    assert "observation.images.top" in features


def test_a_replay_puts_the_tomato_in_the_basket(rig, pick):
    path, tomato_m = pick
    picks_again(rig, tomato_m, "replay", path)
    assert load_evaluation(path.parent / "evaluations/evaluation_0.hdf5").grade_of("gripper_percent") != "poor"


def test_a_server_drives_it_with_the_takes_own_units(rig, pick):
    path, tomato_m = pick
    with open_episode(path) as episode:
        states, actions = episode.state, episode.action
    seen = []

    class Recital:
        metadata = describe(CR5) | {"prompts": ["Pick."], "start_state": states[0]}

        def connect(self):
            def infer(observation):
                seen.append(observation[STATE])
                step = max(len(seen) - 3, 0) * 30  # the first two requests warm the server up
                return {"actions": actions.take(range(step, step + 30), axis=0, mode="clip")}

            return infer

    with serving(Recital()) as port:
        picks_again(rig, tomato_m, "policy", f"--port={port}", "--replan-steps=30", f"--max-steps={len(actions)}")
    assert seen[0] == pytest.approx(states[0], abs=3), "the observation is in the units of the file"
