"""Encoded videos that wait to be published, and the workers that make them."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from act_dataset.export.plan import PlannedEpisode
from act_dataset.export.video import encode
from act_dataset.finding import DataError, Finding
from act_dataset.layouts.table import Image
from act_dataset.workers import core_count

CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class Clip:
    """One camera of one episode."""

    episode: PlannedEpisode
    camera: str
    folder: Path

    @property
    def video(self) -> Path:
        return self.folder / f"{self.episode.key}-{self.camera}.mp4"

    @property
    def levels(self) -> Path:
        """The histogram of its pixels."""
        return self.video.with_suffix(".npy")

    def is_done(self) -> bool:
        return self.video.exists() and self.levels.exists()


def clips_of(episode: PlannedEpisode, folder: Path) -> list[Clip]:
    return [Clip(episode, camera, folder) for camera, _ in episode.rig.cameras]


def make_clips(
    clips: Sequence[Clip], jobs: int | None, scheduler: str | None, advance: Callable[[Clip], object]
) -> dict[PlannedEpisode, Finding]:
    """Encode every clip. Returns the episodes whose images turned out to be unreadable."""
    failed = {}
    with _workers(jobs, scheduler) as (workers, stop):
        futures = {workers.submit(_make, clip, stop): clip for clip in clips}
        for future in as_completed(futures):
            clip = futures[future]
            if finding := future.result():
                failed[clip.episode] = finding
            advance(clip)
    return failed


@contextmanager
def _workers(jobs: int | None, scheduler: str | None) -> Iterator[tuple[Executor, threading.Event | None]]:
    if scheduler:
        try:
            from distributed import Client
        except ImportError:
            raise DataError("no_cluster", "--scheduler needs Dask; install act_dataset[cluster]") from None
        try:
            client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except (OSError, ValueError, TimeoutError) as error:
            raise DataError("no_cluster", f"no Dask scheduler with a worker at {scheduler} ({error})") from None
        with client:
            yield client.get_executor(pure=False), None  # type: ignore[no-untyped-call]
        return
    # Threads are enough, since decoding, converting and encoding all release the interpreter.
    pool, stop = ThreadPoolExecutor(jobs or core_count()), threading.Event()
    try:
        yield pool, stop
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _make(clip: Clip, stop: threading.Event | None) -> Finding | None:
    if not clip.folder.is_dir():
        raise DataError("no_cluster", f"a worker cannot see {clip.folder}; mount it at the same path on every machine")
    # A cluster may run a job twice at once.
    video, levels = (clip.folder / f"{uuid.uuid4().hex}.unfinished{suffix}" for suffix in (".mp4", ".npy"))
    try:
        counts = encode(_images(clip, stop), dict(clip.episode.rig.cameras)[clip.camera], clip.episode.rig.fps, video)
        np.save(levels, counts)
        for unfinished, finished in ((levels, clip.levels), (video, clip.video)):
            with unfinished.open("rb") as file:
                os.fsync(file)
            unfinished.replace(finished)
    except DataError as error:
        return error.finding
    finally:
        video.unlink(missing_ok=True)
    return None


def _images(clip: Clip, stop: threading.Event | None) -> Iterator[Image]:
    """A generator, so that a failure to write is not mistaken for a fault of the file being read."""
    with clip.episode.open() as (opened, samples):
        for sample in samples.tolist():
            if stop and stop.is_set():
                raise DataError("interrupted", "the export was stopped")
            yield opened.image(clip.camera, sample)
