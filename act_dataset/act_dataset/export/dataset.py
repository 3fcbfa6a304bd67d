"""Putting a LeRobot dataset together from takes whose videos are encoded."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from act_dataset.export.clips import clips_of
from act_dataset.export.folder import share
from act_dataset.export.formats import Entry, Format, video_key, write_lines, write_table
from act_dataset.export.origins import ORIGINS, Origin
from act_dataset.export.plan import Table, Take
from act_dataset.export.stats import ColumnTotal, column_stats, image_stats
from act_dataset.export.video import LEVELS, video_feature


class Dataset:
    def __init__(self, takes: Sequence[Take], clip_folder: Path, version: str) -> None:
        self._takes, self._clip_folder, self._rig = takes, clip_folder, takes[0].rig
        self._format = Format(version, self._rig.fps, [video_key(camera) for camera, _ in self._rig.cameras])
        self._tasks = {prompt: index for index, prompt in enumerate(dict.fromkeys(take.prompt for take in takes))}
        self._length = sum(take.length for take in takes)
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
        write_lines(root / ORIGINS, (self._origin(index, take) for index, take in enumerate(self._takes)))
        return self._clip_names

    def _tables(self) -> Iterator[Table]:
        first_row = 0
        for index, take in enumerate(self._takes):
            frames = np.arange(take.length, dtype=np.int64)
            table = take.samples() | {
                "next.done": frames == take.length - 1,
                # Readers look images up by this, and accept nothing but the even grid.
                "timestamp": (frames / self._rig.fps).astype(np.float32),
                "frame_index": frames,
                "episode_index": np.full_like(frames, index),
                "index": first_row + frames,
                "task_index": np.full_like(frames, self._tasks[take.prompt]),
            }
            yield table
            first_row += take.length

    def _write_episodes(self, root: Path) -> Iterator[Entry]:
        for index, (take, table) in enumerate(zip(self._takes, self._tables(), strict=True)):
            write_table(root / self._format.place(index), pa.table({name: _arrow(table[name]) for name in table}))
            stats = {}
            for name, values in table.items():
                self._totals[name].add(values)
                stats[name] = column_stats(values)
            for clip in clips_of(take, self._clip_folder):
                key, counts = video_key(clip.camera), np.load(clip.levels)
                place = self._format.place(index, key)
                share(clip.video, root / place)
                self._clip_names[place] = clip.video.name
                self._levels[key] += counts
                stats[key] = image_stats(counts, take.length)
            yield Entry(index, int(table["index"][0]), take.length, take.prompt, stats)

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
        return self._format.info(len(self._takes)) | {
            "robot_type": self._rig.robot,
            "total_episodes": len(self._takes),
            "total_frames": self._length,
            "total_tasks": len(self._tasks),
            "splits": {"train": f"0:{len(self._takes)}"},
            "features": features,
        }

    def _origin(self, index: int, take: Take) -> dict[str, Any]:
        return Origin(index, take.path, take.identity, take.simulated, take.rollout, take.outcome).record()


def _arrow(values: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim == 2 else pa.array(values)
