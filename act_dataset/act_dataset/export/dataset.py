"""Putting a LeRobot dataset together from episodes whose videos are encoded."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from act_dataset.export.clips import clips_of
from act_dataset.export.folder import link_or_copy
from act_dataset.export.formats import Entry, Format, video_key, write_lines, write_table
from act_dataset.export.origins import ORIGINS, Origin
from act_dataset.export.plan import PlannedEpisode, Table
from act_dataset.export.stats import ColumnTotal, column_stats, image_stats
from act_dataset.export.video import LEVELS, video_feature


class Dataset:
    def __init__(self, episodes: Sequence[PlannedEpisode], clip_folder: Path, version: str) -> None:
        self._episodes, self._clip_folder, self._rig = episodes, clip_folder, episodes[0].rig
        self._format = Format(version, self._rig.fps, [video_key(camera) for camera, _ in self._rig.cameras])
        self._tasks = {
            prompt: index for index, prompt in enumerate(dict.fromkeys(episode.prompt for episode in episodes))
        }
        self._length = sum(episode.length for episode in episodes)
        self._sample = next(self._tables())
        self._totals = {name: ColumnTotal(values[0].size) for name, values in self._sample.items()}
        self._levels = {key: np.zeros((3, LEVELS), np.int64) for key in self._format.video_keys}
        self._clip_names: dict[str, str] = {}

    def write(self, root: Path) -> dict[str, str]:
        """Into an empty folder. Returns the name of the clip that each video is."""
        meta = root / "meta"
        meta.mkdir()
        for table in self._tables():
            for name, values in table.items():
                self._totals[name].widen(values)
        self._format.write_episodes(meta, self._write_episodes(root))
        self._format.write_tasks(meta, list(self._tasks))
        stats = {name: total.stats() for name, total in self._totals.items()}
        stats |= {key: image_stats(counts, self._length) for key, counts in self._levels.items()}
        (meta / "stats.json").write_text(json.dumps(stats, indent=2))
        (meta / "info.json").write_text(json.dumps(self._info(), indent=2))
        write_lines(root / ORIGINS, (self._origin(index, episode) for index, episode in enumerate(self._episodes)))
        return self._clip_names

    def _tables(self) -> Iterator[Table]:
        first_row = 0
        for index, episode in enumerate(self._episodes):
            frames = np.arange(episode.length, dtype=np.int64)
            table = episode.samples() | {
                "next.done": frames == episode.length - 1,
                # Readers look images up by this, and accept nothing but the even grid.
                "timestamp": (frames / self._rig.fps).astype(np.float32),
                "frame_index": frames,
                "episode_index": np.full_like(frames, index),
                "index": first_row + frames,
                "task_index": np.full_like(frames, self._tasks[episode.prompt]),
            }
            yield table
            first_row += episode.length

    def _write_episodes(self, root: Path) -> Iterator[Entry]:
        for index, (episode, table) in enumerate(zip(self._episodes, self._tables(), strict=True)):
            write_table(root / self._format.place(index), pa.table({name: _arrow(table[name]) for name in table}))
            stats = {}
            for name, values in table.items():
                self._totals[name].add(values)
                stats[name] = column_stats(values)
            for clip in clips_of(episode, self._clip_folder):
                key, counts = video_key(clip.camera), np.load(clip.levels)
                place = self._format.place(index, key)
                link_or_copy(clip.video, root / place)
                self._clip_names[place] = clip.video.name
                self._levels[key] += counts
                stats[key] = image_stats(counts, episode.length)
            yield Entry(index, int(table["index"][0]), episode.length, episode.prompt, stats)

    def _info(self) -> dict[str, Any]:
        features = {
            name: {
                "dtype": values.dtype.name,
                "shape": [values[0].size],
                "names": self._rig.state_names if values.ndim == 2 else None,
            }
            for name, values in self._sample.items()
        }
        features |= {video_key(camera): video_feature(size, self._rig.fps) for camera, size in self._rig.cameras}
        return self._format.info(len(self._episodes)) | {
            "robot_type": self._rig.robot,
            "total_episodes": len(self._episodes),
            "total_frames": self._length,
            "total_tasks": len(self._tasks),
            "splits": {"train": f"0:{len(self._episodes)}"},
            "features": features,
        }

    def _origin(self, index: int, episode: PlannedEpisode) -> dict[str, Any]:
        return Origin(
            index, episode.path, episode.identity, episode.simulated, episode.rollout, episode.outcome
        ).record()


def _arrow(values: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim == 2 else pa.array(values)
