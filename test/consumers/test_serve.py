"""Export, a short training in the real lerobot, serve from that environment, and drive the simulated arm."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import act_dataset
import act_policy_lifecycle
from act_dataset.observation import build_observation
from act_dataset.reader import open_episode
from act_policy_lifecycle.inference.client import PolicyClient
from commands import ACT, ACT_DATA
from consumers import foreign_environment, python_of, run_offline
from sim_rig import SimRig

# What lerobot itself predicts for the first frame of the export.
PREDICT = """
import sys, numpy, torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors
export, checkpoint, out = sys.argv[1:]
model = ACTPolicy.from_pretrained(checkpoint).eval()
before, after = make_pre_post_processors(model.config, checkpoint)
item = LeRobotDataset("local/export", root=export, video_backend="pyav")[0]
batch = before({key: item[key] for key in model.config.input_features})
numpy.save(out, torch.cat([after(model.select_action(batch)) for _ in range(20)]).numpy())
"""


@pytest.fixture(scope="module")
def trained(demo_episodes, tmp_path_factory):
    home = tmp_path_factory.mktemp("act")
    subprocess.run([*ACT_DATA, "export", *demo_episodes, "--out", home / "export"], check=True)
    small = {"dim_model": 64, "dim_feedforward": 128, "n_encoder_layers": 1, "chunk_size": 20, "n_action_steps": 20}
    settings = {
        "dataset": {"repo_id": "local/export", "root": home / "export", "video_backend": "pyav"},
        "policy": {"type": "act", "device": "cpu", "push_to_hub": "false", "pretrained_backbone_weights": "null"}
        | small,
    }
    run_offline(
        "lerobot-newest",
        *("-m", "lerobot.scripts.lerobot_train", f"--output_dir={home / 'run'}"),
        *(f"--{group}.{name}={value}" for group, values in settings.items() for name, value in values.items()),
        *("--steps=3", "--batch_size=2", "--num_workers=0"),
        home=home,
    )
    return home


@pytest.fixture(scope="module")
def port(trained):
    sources = os.pathsep.join(str(Path(package.__file__).parents[1]) for package in (act_dataset, act_policy_lifecycle))
    command = [python_of("lerobot-newest"), "-m", "act_policy_lifecycle.serve_cli", trained / "run", "--port=0"]
    # One thread, to leave a core for the rig.
    variables = foreign_environment() | {"PYTHONPATH": sources, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(next(line for line in server.stdout if line.startswith("serving")).rpartition(":")[2])
        finally:
            server.terminate()


def test_the_served_actions_are_lerobots_own(demo_episodes, trained, port):
    checkpoint = trained / "run" / "checkpoints" / "last" / "pretrained_model"
    run_offline("lerobot-newest", "-c", PREDICT, trained / "export", checkpoint, trained / "own.npy", home=trained)
    with open_episode(demo_episodes[0]) as episode, PolicyClient("127.0.0.1", port) as client:
        images = {camera: episode.image(camera, 0) for camera in episode.cameras}
        size = client.metadata["resize_size"]
        served = client.infer(build_observation(episode.robot, episode.state[0], images, "Pick.", size), 60)["actions"]
        assert client.metadata["start_state"] == pytest.approx(episode.state[0], abs=0.01)
    # The export's frame has been through video coding.
    np.testing.assert_allclose(served, np.load(trained / "own.npy"), atol=0.01)


def test_the_checkpoint_drives_the_simulated_arm(port):
    with SimRig() as rig:
        rig.act_up("--sim").attach()
        home_deg = rig.sim.observe().arms["right"].joints_deg
        options = ["--prompt=Pick.", "--max-steps=40", "--replan-steps=20", "--timeout-s=20"]
        subprocess.run(
            [*ACT, "policy", f"--port={port}", *options],
            env=os.environ | {"ROS_DOMAIN_ID": str(rig.domain_id), "XDG_STATE_HOME": str(rig.folder)},
            cwd=rig.folder,
            stdin=subprocess.DEVNULL,
            check=True,
            timeout=120,
        )
        assert np.abs(np.subtract(rig.sim.observe().arms["right"].joints_deg, home_deg)).max() > 2
