"""The ACT loader beside a baseline of our own, which opens the file for each sample as ACT's loader does."""

import contextlib
import time
from functools import partial

import h5py
import numpy as np

from act_dataset.layouts import joint
from act_dataset.training.act import ActDataset
from episodes_model import CAMERAS
from targets.footage import SAMPLES, write_footage_episode
from targets.row import Row, figure

CHUNK = 60


def reopening(path, stats, float_images, row):
    with h5py.File(path, "r") as file:
        qpos, chunk = file[joint.QPOS][row], file[joint.ACTION][row : row + CHUNK]
        images = np.stack([file[camera.image][row] for camera in CAMERAS]).transpose(0, 3, 1, 2)
    actions = np.zeros((CHUNK, chunk.shape[1]), np.float32)
    actions[: len(chunk)] = (chunk - stats["action_mean"]) / stats["action_std"]
    qpos = (qpos - stats["qpos_mean"]) / stats["qpos_std"]
    return images / np.float32(255) if float_images else images, qpos, actions, np.arange(CHUNK) >= len(chunk)


def samples_per_s(read):
    began_s = time.perf_counter()
    for row in np.random.default_rng(0).permutation(SAMPLES).tolist():
        read(row)
    return SAMPLES / (time.perf_counter() - began_s)


def against_reopening(folder):
    episode = write_footage_episode(folder / "picks/episode_0.hdf5")
    for float_images, kind in ((True, "float32, the default"), (False, "uint8")):
        with contextlib.closing(ActDataset(episode, chunk_size=CHUNK, float_images=float_images)) as dataset:
            baseline = partial(reopening, episode, dataset.stats, float_images)
            for one, other in zip(dataset[SAMPLES - 9], baseline(SAMPLES - 9), strict=True):
                np.testing.assert_allclose(one, other, atol=1e-6)
            rounds = []
            for _ in range(3):
                dataset.close()  # while we hold the file, HDF5 would spare the baseline a real open
                rounds.append((samples_per_s(baseline), samples_per_s(dataset.__getitem__)))
        base_rate, rate = np.median(rounds, axis=0)
        note = f"our baseline: {figure(base_rate)}"
        yield Row(f"ACT loader, 2x reopening: {kind}", rate, "samples/s", "≥", 2 * base_rate, note)
