"""Our exports in the real lerobot: offline, and at its default tolerance."""

import math
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

from commands import ACT, ACT_DATA
from consumers import run_offline
from episode_layouts import WRITERS, red

READERS = pytest.mark.parametrize(
    ("version", "lerobot"), [("v2.0", "lerobot-0.3.3"), ("v2.1", "lerobot-0.3.3"), ("v3.0", "lerobot-newest")]
)
SECOND_PROMPT = 'Pick the "ripe" 番茄.'


@pytest.fixture(scope="module")
def takes(demo_episodes, tmp_path_factory):
    """Two folders, the second with a prompt of its own."""
    links = [tmp_path_factory.mktemp("task") / "episode_0.hdf5" for _ in demo_episodes]
    for link, take in zip(links, demo_episodes, strict=True):
        link.symlink_to(take)
    subprocess.run([*ACT_DATA, "mark", links[1], "--prompt", SECOND_PROMPT], check=True)
    return links


def export(paths, out, *options):
    subprocess.run([*ACT_DATA, "export", *paths, "--out", out, *options], check=True)
    return out


def read(lerobot, dataset):
    home = dataset.parent
    run_offline(lerobot, Path(__file__).with_name("read_with_lerobot.py"), dataset, home / "seen.npz", home=home)
    return np.load(home / "seen.npz")


def as_pixels(image):
    return image.transpose(1, 2, 0) * 255


@READERS
def test_demo_takes_load_with_the_right_values_images_and_prompts(takes, tmp_path, version, lerobot):
    dataset = export([take.parent for take in takes], tmp_path / "out", "--format", version)
    seen = read(lerobot, dataset)
    actions = []
    for episode, take in enumerate(takes):
        with h5py.File(take) as file:
            # An episode recorded on a busy machine may be resampled, so rows and samples need not be one to one.
            samples = pq.read_table(sorted(dataset.glob("data/*/*"))[episode])["source_frame"].to_numpy()
            actions.append(file["action"][:][samples])
            clock_ns, rows = file["debug/timestamps/control_monotonic_ns"][:], len(samples)
            count, middle = len(clock_ns), samples[rows // 2]
            assert rows == pytest.approx((clock_ns[-1] - clock_ns[0]) / 1e9 * 30 + 1, abs=1.5)
            for place, row, sample in (("first", 0, 0), ("middle", rows // 2, middle), ("last", rows - 1, count - 1)):
                item = {key.split("/")[2]: seen[key] for key in seen if key.startswith(f"{episode}/{place}/")}
                assert item["task"] == (SECOND_PROMPT if episode else file.attrs["prompt"])
                assert (item["episode_index"], item["frame_index"]) == (episode, row)
                assert np.array_equal(item["observation.state"], file["observations/qpos"][sample])
                assert np.array_equal(item["action"], file["action"][sample])
                assert item["capture_time"] == pytest.approx((clock_ns[sample] - clock_ns[0]) / 1e9, abs=1e-5)
                assert item["padding"].tolist() == [False, place == "last"]
                for camera, frames in file["observations/images"].items():
                    image = as_pixels(item[f"observation.images.{camera}"])
                    error = {
                        other: np.mean((image - frames[other]) ** 2)
                        for other in {0, middle - 1, middle, middle + 1, count - 1}
                    }
                    assert 10 * math.log10(255**2 / error[sample]) > 33
                    assert error[sample] <= min(error.values()) * 1.05  # a still camera's frames are all alike
    actions = np.concatenate(actions)
    assert (seen["length"], seen["fps"]) == (len(actions), 30)
    assert seen["stats/action/mean"] == pytest.approx(actions.mean(0), abs=1e-4)
    assert seen["stats/action/std"] == pytest.approx(actions.std(0), abs=1e-4)
    assert seen["stats/observation.images.cam_high/mean"].shape == (3, 1, 1)


@READERS
def test_an_uneven_red_cr5_take_loads_red_and_in_step(tmp_path, version, lerobot):
    def marked(camera, index):
        image = red(camera, index)
        image[:16, index] = 255
        return image

    times_s = np.delete(np.arange(63), [10, 11, 40]) / 30
    take = WRITERS["cr5_bgr"](tmp_path / "episode_0.hdf5", image=marked, times_s=times_s)
    seen = read(lerobot, export([take], tmp_path / "out", "--format", version, "--prompt", "Pick."))
    assert seen["length"] == 63
    for place, sample in (("first", 0), ("middle", 29), ("last", 59)):
        image = as_pixels(seen[f"0/{place}/observation.images.top"])
        assert abs(image[32:] - [255, 0, 0]).max() <= 3
        assert image[:8].sum((0, 2)).argmax() == sample
        assert seen[f"0/{place}/source_frame"] == sample


def test_a_recorded_cr5_pick_loads_in_both_lerobots(tmp_path):
    subprocess.run([*ACT, "demo", "--rig=cr5", "--episodes=1", "--data-root", tmp_path], check=True, timeout=120)
    [take] = tmp_path.glob("*/episode_0.hdf5")
    for version, lerobot in (("v2.1", "lerobot-0.3.3"), ("v3.0", "lerobot-newest")):
        seen = read(lerobot, export([take], tmp_path / version / "out", "--format", version))
        with h5py.File(take) as file:
            for place, sample in (("first", 0), ("last", -1)):
                action = seen[f"0/{place}/action"]
                assert np.array_equal(action[:3], file["actions/robot_target"][sample, :3])
                assert action[6] == file["actions/gripper_target"][sample, 0]
                assert seen[f"0/{place}/task"] == file.attrs["prompt"]
                image = as_pixels(seen[f"0/{place}/observation.images.top"])
                assert np.abs(image - file["observations/images/color"][sample]).mean() < 3


def test_the_newest_lerobot_trains_act(takes, tmp_path):
    dataset = export(takes, tmp_path / "out")
    settings = {
        "dataset": {"repo_id": "local/export", "root": dataset, "video_backend": "pyav"},
        # The backbone's pretrained weights would be a download.
        "policy": {"type": "act", "device": "cpu", "push_to_hub": "false", "pretrained_backbone_weights": "null"},
    }
    log = run_offline(
        "lerobot-newest",
        *("-m", "lerobot.scripts.lerobot_train", f"--output_dir={tmp_path / 'run'}"),
        *(f"--{group}.{name}={value}" for group, values in settings.items() for name, value in values.items()),
        *("--steps=4", "--batch_size=2", "--log_freq=1", "--num_workers=0", "--save_checkpoint=false"),
        home=tmp_path,
    )
    losses = [float(loss) for loss in re.findall(r" loss:(\S+)", log)]
    print("losses:", losses)
    assert len(losses) == 4, log
    assert all(map(math.isfinite, losses))
    assert losses[-1] < losses[0]
