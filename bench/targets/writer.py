"""CPU time to write an episode, beside short baselines of our own and the real lerobot."""

import contextlib
import os
import shutil
import time
from functools import partial

import h5py
import numpy as np

from act_dataset.layouts import joint
from act_dataset.robots import RM75
from act_dataset.storage.episode_file import COMMIT_ROWS
from act_dataset.storage.store import TaskFolder
from act_dataset.storage.writer import EpisodeWriter
from episodes_model import ATTRIBUTES, CAMERAS, healthy_rows
from targets.export import lerobot_cost
from targets.footage import HEIGHT, SAMPLES, WIDTH, frame, write_footage_episode
from targets.row import Row, figure

LAYOUT = joint.joint_layout(RM75, {camera.name: (HEIGHT, WIDTH) for camera in CAMERAS})


def ours(folder, rows, images):
    with contextlib.closing(TaskFolder(folder)) as task:
        writer = EpisodeWriter(task, LAYOUT, ATTRIBUTES, max_backlog=len(rows), reserve_bytes=0)
        for row, pair in zip(rows, images, strict=True):
            writer.append(row, pair)
        writer.finish(len(rows), {}, None)
        if finding := writer.outcome.result(120).finding:
            raise RuntimeError(str(finding))


def bytes_alone(folder, rows, images, sync_every):
    with (folder / "take").open("wb", buffering=0) as file:
        for count, (row, pair) in enumerate(zip(rows, images, strict=True), 1):
            os.writev(file.fileno(), [row.tobytes(), *pair])
            if count % sync_every == 0:
                os.fdatasync(file)
                if count < len(rows):
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def row_at_a_time(folder, rows, images):
    with _synced_hdf5(folder) as file:
        datasets = [
            file.create_dataset(each.path, (0, *each.shape), each.dtype, maxshape=(None, *each.shape), chunks=chunks)
            for each, chunks in [(c, (240, *c.shape)) for c in LAYOUT.columns]
            + [(c, (1, *c.shape)) for c in LAYOUT.images]
        ]
        for index, (row, pair) in enumerate(zip(rows, images, strict=True)):
            for dataset, value in zip(datasets, (*row, *pair), strict=True):
                dataset.resize(index + 1, axis=0)
                dataset[index] = value


def all_at_the_end(folder, rows, images):
    """ALOHA's method."""
    with _synced_hdf5(folder) as file:
        for column in LAYOUT.columns:
            file[column.path] = rows[column.path]
        for column, frames in zip(LAYOUT.images, zip(*images, strict=True), strict=True):
            file.create_dataset(column.path, data=np.array(frames), chunks=(1, *column.shape))


@contextlib.contextmanager
def _synced_hdf5(folder):
    with h5py.File(folder / "take", "w") as file:
        yield file
        file.flush()
        os.fsync(file.id.get_vfd_handle())


def cpu_ms_per_sample(folder, methods, rounds):
    """Each method's median. They take turns, so that a slow spell of the machine meets them all."""
    rows = healthy_rows(SAMPLES)
    images = [[frame(camera, index) for camera in range(2)] for index in range(SAMPLES)]

    def once(method):
        (place := folder / "written").mkdir()
        began_s = time.process_time()
        method(place, rows, images)
        spent_s = time.process_time() - began_s
        shutil.rmtree(place)
        return spent_s * 1e3 / SAMPLES

    return np.median([[once(method) for method in methods] for _ in range(rounds)], axis=0)


def against_the_limit(folder):
    plain = [partial(bytes_alone, sync_every=count) for count in (COMMIT_ROWS, SAMPLES)]
    our_ms, h5py_ms, *plain_ms = cpu_ms_per_sample(folder, [ours, row_at_a_time, *plain], rounds=3)
    for what, baseline_ms, factor in (
        ("2x the bytes alone", min(plain_ms), 2),
        ("a third of h5py by rows", h5py_ms, 1 / 3),
    ):
        note = f"our baseline: {figure(baseline_ms)}"
        yield Row(f"Writer CPU per sample, {what}", our_ms, "ms", "≤", factor * baseline_ms, note)


def against_other_recorders(folder):
    our_ms, aloha_ms = cpu_ms_per_sample(folder, [ours, all_at_the_end], rounds=1)

    def beside(name, peer_ms):
        return Row(f"CPU per sample, {name}", peer_ms, "ms", note=f"{peer_ms / our_ms:.1f}x our {figure(our_ms)}")

    yield beside("our baseline of ALOHA's method", aloha_ms)
    episode = write_footage_episode(folder / "picks/episode_0.hdf5")
    for mode in ("live", "default"):
        cpu_s = lerobot_cost(episode, folder / mode, mode)["cpu_s"]
        yield beside(f"lerobot {mode}, which compresses", cpu_s * 1e3 / SAMPLES)
