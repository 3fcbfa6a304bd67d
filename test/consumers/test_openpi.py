"""Exports through upstream openpi's own loader, trainer, server and client."""

import json
import os
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

import act_dataset
from act_dataset.cli.main import main as act_data
from act_dataset.observation import resize_with_pad
from act_dataset.reader import open_episode
from consumers import foreign_environment
from episode_layouts import numbered, write_cr5, write_rm75

PYTHON = os.environ.get("ACT_OPENPI_PYTHON")
PROMPT = "pick the ripe tomato"
ROLES = {"rm75": {"base_0_rgb": "cam_high", "left_wrist_0_rgb": "cam_right_wrist"}, "cr5": {"base_0_rgb": "top"}}
SIDE = Path(__file__).with_name("openpi_side.py")

pytestmark = pytest.mark.skipif(not PYTHON, reason="set ACT_OPENPI_PYTHON to an interpreter that has openpi and h5py")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    variables = foreign_environment() | {
        "PYTHONPATH": str(Path(act_dataset.__file__).parents[1]),
        "HOME": str(home),
        "HF_HOME": str(home),
        "OPENPI_DATA_HOME": str(home / "openpi"),
        "HF_HUB_OFFLINE": "1",
        "HF_DATASETS_OFFLINE": "1",
        "JAX_PLATFORMS": "cpu",
    }
    run(variables, "tokenizer")
    return variables


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """By robot: the first episode, and the export."""
    made = {}
    for robot, write in (("rm75", write_rm75), ("cr5", write_cr5)):
        folder = tmp_path_factory.mktemp(robot)
        takes = [
            write(folder / "takes" / f"episode_{count}.hdf5", count, image=barred, prompt=PROMPT) for count in (60, 64)
        ]
        assert act_data(["export", str(folder / "takes"), "--out", str(folder / "export"), "--format", "v2.1"]) == 0
        made[robot] = takes[0], folder / "export"
    return made


def barred(camera, index):
    """With a moving bar, since neighbouring frames' colours differ by no more than video coding changes them."""
    image = numbered(camera, index)
    image[:, index % 8 * 8 :][:, :8] //= 4
    return image


def run(environment, *arguments, cwd=None):
    command = [PYTHON, SIDE, *map(str, arguments)]
    done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=280, check=False)
    assert done.returncode == 0, done.stderr[-6000:]
    return done.stdout


def test_resizing_gives_upstreams_bytes(environment):
    run(environment, "resize")


@pytest.mark.parametrize(("robot", "model"), [("rm75", "pi05"), ("cr5", "pi05_lora"), ("rm75", "pi0")])
def test_state_cameras_and_prompt_reach_the_model(environment, exports, tmp_path, robot, model):
    take, export = exports[robot]
    run(environment, "batch", export, robot, model, tmp_path / "batch.npz")
    batch = np.load(tmp_path / "batch.npz")

    def restored(key, width):
        values = batch[key][..., :width]
        if model == "pi0":
            return values * batch[f"{key}_std"] + batch[f"{key}_mean"]
        return (values + 1) / 2 * (batch[f"{key}_q99"] - batch[f"{key}_q01"]) + batch[f"{key}_q01"]

    with open_episode(take) as episode:
        width = episode.robot.width
        assert (batch["state"].shape, batch["actions"].shape) == ((8, 32), (8, 10, 32))
        np.testing.assert_allclose(restored("state", width), episode.state[:8], atol=1e-3)
        chunks = np.array([episode.action[row : row + 10] for row in range(8)])
        chunks[..., :-1] -= episode.state[:8, None, :-1]
        np.testing.assert_allclose(restored("actions", width), chunks, atol=1e-3)
        for role in ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb"):
            assert batch[f"{role}_mask"].tolist() == [role in ROLES[robot]] * 8
        for role, camera in ROLES[robot].items():
            frames = np.array([resize_with_pad(episode.image(camera, row), 224, 224) for row in range(10)])
            for row, image in enumerate((batch[role] + 1) * 127.5):
                errors = abs(frames - image).mean(axis=(1, 2, 3))
                assert errors.argmin() == row and errors[row] < 3
    for text, state in zip(batch["text"], batch["state"], strict=True):
        if model == "pi0":
            assert text.strip() == PROMPT
        else:
            # This text is the only way in which pi0.5 gets the state.
            task, bins = text.split(";")[0].split(", State: ")
            assert task == f"Task: {PROMPT}"
            np.testing.assert_allclose(np.array(bins.split(), int), np.clip((state[:width] + 1) * 128, -1, 255), atol=1)


def test_a_checkpoint_from_upstreams_trainer_is_served_with_what_it_was_trained_on(environment, exports, tmp_path):
    take, export = exports["cr5"]
    script = Path(run(environment, "checkout").strip()) / "scripts" / "train.py"
    options = ["--horizon=12", "--exp-name=first", "--batch-size=4", "--num-train-steps=2", "--num-workers=1"]
    run(environment, "command", "train", export, "--script", script, *options, cwd=tmp_path)
    # Moved, as to the machine that serves it.
    checkpoint = (tmp_path / "checkpoints" / "pi05_cr5" / "first" / "1").rename(tmp_path / "moved")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [PYTHON, SIDE, "command", "serve", checkpoint, f"--port={port}"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = []
            for line in server.stderr:
                log.append(line)
                if "server listening" in line:
                    break
            assert log and f"127.0.0.1:{port}" in log[-1], "".join(log)
            run(environment, "ask", port, take, tmp_path / "reply.npz")
        finally:
            server.kill()
    reply = np.load(tmp_path / "reply.npz")
    assert reply["prompts"].tolist() == [PROMPT]
    # The network still answers about 0, the middle of each range: for the gripper, of 0 to 1000.
    stats = json.loads((checkpoint / "assets" / "cr5" / "norm_stats.json").read_text())["norm_stats"]["actions"]
    middle = (np.array(stats["q01"]) + stats["q99"])[:6] / 2
    with open_episode(take) as episode:
        np.testing.assert_allclose(reply["actions"], [[*(episode.state[0, :6] + middle), 500]] * 12, atol=0.05)
