"""Samples for ACT, straight from episode files. Fits torch's DataLoader without importing torch."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import DataError, Finding
from act_dataset.printable import printable
from act_dataset.reader import Episode
from act_dataset.robots import Robot
from act_dataset.selection.options import Wanted
from act_dataset.selection.select import select
from act_dataset.training.open_episodes import OpenEpisodes
from act_dataset.training.statistics import statistics

PathName = str | os.PathLike[str]
Stats = Mapping[str, NDArray[np.float32]]


class Sample(NamedTuple):
    """In the order that ACT's training loop unpacks."""

    images: NDArray[Any]
    """(cameras, 3, height, width) RGB: float32 from 0 to 1, or uint8."""
    qpos: NDArray[np.float32]
    """(D,), normalised."""
    actions: NDArray[np.float32]
    """(chunk_size, D), normalised. The first is this sample's own action; padding is zero."""
    is_pad: NDArray[np.bool_]
    """(chunk_size,), true past the end of the episode."""


@dataclass(frozen=True)
class _TrainingEpisode:
    path: Path
    robot: Robot
    fps: float
    image_sizes: Mapping[str, tuple[int, int]]
    state: NDArray[np.float32]
    action: NDArray[np.float32]

    def kind(self) -> str:
        cameras = ", ".join(f"{name} {width}x{height}" for name, (height, width) in sorted(self.image_sizes.items()))
        return f"{self.robot.name} at {self.fps:g} Hz with {cameras}"


@dataclass(frozen=True)
class _Chosen:
    episodes: list[_TrainingEpisode]
    left_out: dict[Path, Finding]


class ActDataset:
    """One sample for every row of every episode under `paths` that trains.

    `rollouts` and `mix_sim_and_real` are `act-data`'s options. What is left out is logged, and is in `left_out`.
    `stats` are computed from these episodes unless given. They have the keys of ACT's dataset_stats.pkl.
    Without `float_images` a sample is a quarter of the size, and the trainer divides by 255 on its GPU.
    """

    def __init__(
        self,
        paths: PathName | Iterable[PathName] | _Chosen,
        *,
        rollouts: str = "none",
        mix_sim_and_real: bool = False,
        chunk_size: int = 60,
        cameras: Sequence[str] | None = None,
        stats: Stats | None = None,
        float_images: bool = True,
        max_open_files: int = 256,
    ) -> None:
        if chunk_size < 1 or max_open_files < 1:
            raise ValueError(f"chunk_size is {chunk_size} and max_open_files {max_open_files}; each must be 1 or more")
        chosen = paths if isinstance(paths, _Chosen) else _choose(paths, Wanted(rollouts, mix_sim_and_real), cameras)
        self._episodes, self.left_out = chosen.episodes, chosen.left_out
        self.paths = [episode.path for episode in self._episodes]
        first = self._episodes[0]
        if len(set(first.image_sizes.values())) != 1:
            raise DataError("mixed_cameras", f"{first.path} is {first.kind()}; pass cameras of one size")
        self.robot, self.cameras, self.chunk_size = first.robot, tuple(first.image_sizes), chunk_size
        self.stats = _stats(self._episodes) if stats is None else stats
        self._starts = np.cumsum([0, *(len(episode.state) for episode in self._episodes)])
        self._float_images = float_images
        self._files = OpenEpisodes(max_open_files)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> Sample:
        if not -len(self) <= index < len(self):
            raise IndexError(f"sample {index} is outside the dataset's {len(self)} samples")
        index %= len(self)
        number = int(self._starts.searchsorted(index, side="right")) - 1
        episode, row = self._episodes[number], index - int(self._starts[number])
        chunk = episode.action[row : row + self.chunk_size]
        actions = np.zeros((self.chunk_size, chunk.shape[1]), np.float32)
        actions[: len(chunk)] = (chunk - self.stats["action_mean"]) / self.stats["action_std"]
        qpos = (episode.state[row] - self.stats["qpos_mean"]) / self.stats["qpos_std"]
        is_pad = np.arange(self.chunk_size) >= len(chunk)
        return Sample(self._images(episode, row), qpos.astype(np.float32), actions, is_pad)

    def close(self) -> None:
        """Close this process's files. They open again on demand."""
        self._files.close()

    def _images(self, episode: _TrainingEpisode, row: int) -> NDArray[Any]:
        size = episode.image_sizes[self.cameras[0]]
        images = np.empty((len(self.cameras), *size, 3), np.float32 if self._float_images else np.uint8)
        with _errors_with_path(episode.path):
            opened = self._files[episode.path]
            for image, camera in zip(images, self.cameras, strict=True):
                if self._float_images:
                    np.divide(opened.image(camera, row), np.float32(255), out=image)
                else:
                    image[:] = opened.image(camera, row)
        # A view: batching copies the pixels anyway.
        return images.transpose(0, 3, 1, 2)


def split(
    paths: PathName | Iterable[PathName],
    *,
    validation_share: float = 0.2,
    seed: int = 0,
    rollouts: str = "none",
    mix_sim_and_real: bool = False,
    **options: Any,
) -> tuple[ActDataset, ActDataset]:
    """Training and validation sets that share no episode. Both are normalised by the training set's statistics."""
    chosen = _choose(paths, Wanted(rollouts, mix_sim_and_real), options.get("cameras"))
    episodes = chosen.episodes
    if len(episodes) < 2 or not 0 < validation_share < 1:
        raise ValueError(
            f"cannot hold out {validation_share} of {len(episodes)} episodes; need 2 and a share within (0, 1)"
        )
    count = min(max(round(len(episodes) * validation_share), 1), len(episodes) - 1)
    held_out = set(np.random.default_rng(seed).permutation(len(episodes))[:count].tolist())
    rest = [episode for number, episode in enumerate(episodes) if number not in held_out]
    training = ActDataset(replace(chosen, episodes=rest), **options)
    options["stats"] = training.stats
    return training, ActDataset(replace(chosen, episodes=[episodes[number] for number in sorted(held_out)]), **options)


def _choose(paths: PathName | Iterable[PathName], wanted: Wanted, cameras: Sequence[str] | None) -> _Chosen:
    given = [
        Path(path).expanduser().absolute() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
    read: dict[Path, _TrainingEpisode] = {}

    def keep(episode: Episode) -> None:
        sizes = {name: episode.image_size(name) for name in episode.cameras}
        read[episode.path] = _TrainingEpisode(
            episode.path, episode.robot, episode.fps, sizes, episode.state, episode.action
        )

    selection = select(given, wanted, keep)
    for line in selection.remarks():
        logging.getLogger(__name__).warning(printable(line))
    selection.require_sound()
    if not (episodes := [_with_cameras(read[each.path], cameras) for each in selection.used]):
        raise DataError("no_takes", f"no episode to train on in {', '.join(map(str, given))}; see `act-data check`")
    for episode in episodes:
        if episode.kind() != episodes[0].kind() or not episode.robot.same_arm(episodes[0].robot):
            detail = (
                f"{episode.path} is {episode.kind()}, but {episodes[0].path} is {episodes[0].kind()}; train on one kind"
            )
            raise DataError("mixed_takes", detail)
    return _Chosen(episodes, {each.path: each.left_out for each in selection.choices if each.left_out})


def _with_cameras(episode: _TrainingEpisode, cameras: Sequence[str] | None) -> _TrainingEpisode:
    if cameras is None:
        return episode
    if missing := [name for name in cameras if name not in episode.image_sizes]:
        detail = f"no camera {', '.join(missing)}; it has {', '.join(episode.image_sizes)}"
        raise DataError("no_camera", f"{episode.path}: {detail}")
    return replace(episode, image_sizes={name: episode.image_sizes[name] for name in cameras})


def _stats(episodes: Sequence[_TrainingEpisode]) -> Stats:
    state = statistics(episodes[0].robot, np.concatenate([episode.state for episode in episodes]))
    action = statistics(episodes[0].robot, np.concatenate([episode.action for episode in episodes]))
    return {"qpos_mean": state.mean, "qpos_std": state.std, "action_mean": action.mean, "action_std": action.std}


@contextmanager
def _errors_with_path(path: Path) -> Iterator[None]:
    """Add the file's path to any DataError."""
    try:
        yield
    except DataError as error:
        raise DataError(error.finding.reason, f"{path}: {error}") from error
