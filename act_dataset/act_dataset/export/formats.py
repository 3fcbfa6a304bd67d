"""Where LeRobot's formats differ: paths, and how episodes and tasks are listed."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from act_dataset.export.stats import Stats

CHUNK_SIZE = 1000
VIDEO_PREFIX = "observation.images."
_EPISODES_PER_BATCH = 100


@dataclass(frozen=True)
class Entry:
    """One written episode."""

    index: int
    first_row: int
    length: int
    prompt: str
    stats: dict[str, Stats]


@dataclass(frozen=True)
class Format:
    version: str
    fps: int
    video_keys: Sequence[str]

    @property
    def data_path(self) -> str:
        if self.version == "v3.0":
            return "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
        return "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"

    @property
    def video_path(self) -> str:
        if self.version == "v3.0":
            return "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        return "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"

    def place(self, episode: int, video_key: str | None = None) -> str:
        """An episode's table or video. v3.0 allows several to a file, but one each is what lets them be reused."""
        chunk, file = divmod(episode, CHUNK_SIZE)
        return (self.video_path if video_key else self.data_path).format(
            video_key=video_key, chunk_index=chunk, file_index=file, episode_chunk=chunk, episode_index=episode
        )

    def info(self, episode_count: int) -> dict[str, Any]:
        """Its own part of meta/info.json."""
        if self.version == "v3.0":
            own = {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
        else:
            own = {
                "total_videos": episode_count * len(self.video_keys),
                "total_chunks": math.ceil(episode_count / CHUNK_SIZE),
            }
        paths = {"chunks_size": CHUNK_SIZE, "data_path": self.data_path, "video_path": self.video_path}
        return {"codebase_version": self.version, "fps": self.fps, **paths, **own}

    def read_tasks(self, meta: Path) -> dict[int, str]:
        if self.version == "v3.0":
            with (meta / "tasks.parquet").open("rb") as file:
                records = pq.read_table(file).to_pylist()
        else:
            records = map(json.loads, (meta / "tasks.jsonl").read_bytes().splitlines())
        return {record["task_index"]: record["task"] for record in records}

    def write_tasks(self, meta: Path, prompts: Sequence[str]) -> None:
        if self.version != "v3.0":
            write_lines(meta / "tasks.jsonl", ({"task_index": i, "task": text} for i, text in enumerate(prompts)))
            return
        # LeRobot reads the text from the pandas index. Without this note every prompt silently becomes a number.
        columns = [
            {"name": name, "field_name": name, "pandas_type": pandas, "numpy_type": numpy, "metadata": None}
            for name, pandas, numpy in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
        ]
        note = {"pandas": json.dumps({"index_columns": ["task"], "column_indexes": [], "columns": columns})}
        table = pa.table({"task_index": list(range(len(prompts))), "task": list(prompts)}, metadata=note)
        write_table(meta / "tasks.parquet", table)

    def write_episodes(self, meta: Path, entries: Iterator[Entry]) -> None:
        """Consumes `entries` as it goes, never holding them all."""
        if self.version == "v3.0":
            self._write_episode_table(meta / "episodes/chunk-000/file-000.parquet", entries)
            return
        with (meta / "episodes.jsonl").open("w") as listing:
            for entry in entries:
                print(json.dumps(_listed(entry)), file=listing)
                if self.version == "v2.1":
                    with (meta / "episodes_stats.jsonl").open("a") as stats:
                        print(json.dumps({"episode_index": entry.index, "stats": entry.stats}), file=stats)

    def _write_episode_table(self, path: Path, entries: Iterator[Entry]) -> None:
        path.parent.mkdir(parents=True)
        rows = map(self._row, entries)
        first = pa.Table.from_pylist(list(islice(rows, _EPISODES_PER_BATCH)))
        with path.open("wb") as file, pq.ParquetWriter(file, first.schema) as writer:
            writer.write_table(first)
            while batch := list(islice(rows, _EPISODES_PER_BATCH)):
                writer.write_table(pa.Table.from_pylist(batch, first.schema))

    def _row(self, entry: Entry) -> dict[str, Any]:
        chunk, file = divmod(entry.index, CHUNK_SIZE)
        row = _listed(entry) | {"data/chunk_index": chunk, "data/file_index": file}
        row |= {"dataset_from_index": entry.first_row, "dataset_to_index": entry.first_row + entry.length}
        for key in self.video_keys:
            row |= {f"videos/{key}/chunk_index": chunk, f"videos/{key}/file_index": file}
            row |= {f"videos/{key}/from_timestamp": 0.0, f"videos/{key}/to_timestamp": entry.length / self.fps}
        row |= {f"stats/{key}/{name}": value for key, stats in entry.stats.items() for name, value in stats.items()}
        return row | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}


def video_key(camera: str) -> str:
    return VIDEO_PREFIX + camera


def _listed(entry: Entry) -> dict[str, Any]:
    return {"episode_index": entry.index, "tasks": [entry.prompt], "length": entry.length}


def write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def write_table(path: Path, table: pa.Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pq.write_table(table, file)
