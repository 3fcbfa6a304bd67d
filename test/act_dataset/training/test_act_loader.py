import multiprocessing
import os
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from act_dataset.finding import DataError
from act_dataset.robots import RM75
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark
from act_dataset.training.act import ActDataset, split
from act_dataset.training.statistics import statistics
from episode_layouts import WRITERS, motion, numbered, red, write_cr5, write_rm75

COUNTS = {0: 64, 2: 60, 10: 75}


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    for number, count in COUNTS.items():
        write_rm75(folder / f"episode_{number}.hdf5", count)
    return folder


def test_every_row_of_unequal_takes_gives_its_own_images_state_and_actions(episodes):
    with closing(ActDataset(str(episodes))) as dataset:
        rows = [(count, row) for count in COUNTS.values() for row in range(count)]
        stats = dataset.stats
        for (count, row), (images, qpos, actions, is_pad) in zip(rows, dataset, strict=True):
            real = min(count - row, 60)
            assert is_pad.tolist() == [False] * real + [True] * (60 - real)
            assert actions.shape == (60, 8) and not actions[real:].any()
            assert images.dtype == qpos.dtype == actions.dtype == np.float32
            restored = actions[:real] * stats["action_std"] + stats["action_mean"]
            assert np.allclose(restored, motion(count, 8, [7], 1)[row : row + 60], atol=1e-6)
            assert np.allclose(qpos * stats["qpos_std"] + stats["qpos_mean"], motion(count, 8, [7])[row], atol=1e-6)
            assert np.allclose(images * 255, [numbered(camera, row).transpose(2, 0, 1) for camera in (0, 1)])
        states = np.array([sample.qpos for sample in dataset])
    np.testing.assert_allclose([states.mean(0), states.std(0)], [[0] * 8, [1] * 8], atol=1e-4)


@pytest.mark.parametrize("layout", WRITERS)
def test_red_is_red_in_every_layout(tmp_path, layout):
    with closing(ActDataset(WRITERS[layout](tmp_path / "episode_0.hdf5", image=red), float_images=False)) as dataset:
        images = dataset[-1].images
    assert images.dtype == np.uint8 and images[:, 0].min() > 250 and images[:, 1:].max() < 5


def test_marks_decide_which_takes_are_used(tmp_path):
    names = ["episode_0", "episode_1", "rejected/episode_a", "rejected/episode_b"]
    kept, excluded, accepted, _ = (write_rm75(tmp_path / f"{name}.hdf5", 60 + n) for n, name in enumerate(names))
    write_mark(excluded, Mark(excluded=True))
    write_mark(accepted, Mark(accepted=True))
    assert ActDataset(tmp_path).paths == [kept, accepted]


def test_validation_shares_no_episode_and_leaks_no_statistics(episodes):
    training, validation = split(episodes, chunk_size=10)
    assert (len(training.paths), len(validation.paths), len({*training.paths, *validation.paths})) == (2, 1, 3)
    np.testing.assert_equal(validation.stats, ActDataset(training.paths).stats)


def test_open_files_are_bounded(episodes):
    def open_now():
        return sum(Path(os.path.realpath(link)).parent == episodes for link in Path("/proc/self/fd").iterdir())

    with closing(ActDataset(episodes, max_open_files=2)) as dataset:
        for index in (0, 70, 130, 1):
            dataset[index]
        assert open_now() == 2
    assert open_now() == 0


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_workers_read_what_the_parent_reads(episodes, start_method):
    context = multiprocessing.get_context(start_method)
    with closing(ActDataset(episodes, max_open_files=2)) as dataset:
        expected = list(dataset)
        # The worker gets the dataset as a DataLoader's does: inherited with its open files, or pickled.
        with context.Pool(1, exec, ("import builtins; builtins.dataset = dataset", {"dataset": dataset})) as pool:
            np.testing.assert_equal(pool.apply_async(eval, ("list(dataset)", {})).get(60), expected)
        np.testing.assert_equal(dataset[-1], expected[-1])


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_text("notes"), "not an HDF5 file"),
        (lambda path: write_rm75(path, action=np.full((60, 8), np.nan)), "not_finite"),
        (lambda path: write_cr5(path, 5), "is cr5 at 30 Hz with top 64x48, but"),
    ],
)
def test_an_episode_that_would_spoil_training_is_named_at_the_start(tmp_path, write, message):
    write_rm75(tmp_path / "episode_0.hdf5")
    write(tmp_path / "episode_1.hdf5")
    with pytest.raises(DataError, match=f"episode_1.hdf5.*{message}"):
        ActDataset(tmp_path)


def test_an_empty_folder_and_an_unknown_camera_are_refused(tmp_path, episodes):
    with pytest.raises(DataError, match="no episode to train on"):
        ActDataset(tmp_path)
    with pytest.raises(DataError, match="no camera top; it has cam_high, cam_right_wrist"):
        ActDataset(episodes, cameras=["top"])


def test_a_still_joint_and_a_seldom_closed_gripper_are_not_amplified():
    rows = np.random.default_rng(0).normal(1, 1e-5, (1000, 8)).astype(np.float32)
    rows[:, 7] = np.arange(1000) > 2
    stats = statistics(RM75, rows)
    assert abs((rows - stats.mean) / stats.std)[:, :7].max() < 0.01
    scaled = (rows - stats.q01) / (stats.q99 - stats.q01) * 2 - 1
    assert abs(scaled[:, :7]).max() < 0.01 and set(scaled[:, 7]) == {-1, 1}
