"""Episodes whose files are gone, read back from the export itself. Their videos are not encoded again."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from act_dataset.export.clips import clips_of
from act_dataset.export.folder import Folder
from act_dataset.export.formats import VIDEO_PREFIX, Format, video_key
from act_dataset.export.origins import Origin
from act_dataset.export.plan import SAMPLE_COLUMNS, PlannedEpisode, Rig, Table
from act_dataset.export.video import levels_in
from act_dataset.finding import DataError
from act_dataset.selection.marks import Mark


@dataclass(frozen=True)
class KeptEpisode(PlannedEpisode):
    table_path: Path

    def samples(self) -> Table:
        with _reading(self.table_path), self.table_path.open("rb") as file:
            table = pq.read_table(file, columns=list(SAMPLE_COLUMNS))
            columns = {name: table[name].combine_chunks() for name in SAMPLE_COLUMNS}
        return {
            name: column.flatten().to_numpy().reshape(self.length, -1)
            if pa.types.is_fixed_size_list(column.type)
            else column.to_numpy()
            for name, column in columns.items()
        }


def rig_of(folder: Folder) -> Rig:
    with _reading(path := folder.root / "meta/info.json"):
        info = json.loads(path.read_bytes())
        cameras = tuple(
            (key.removeprefix(VIDEO_PREFIX), (feature["shape"][0], feature["shape"][1]))
            for key, feature in info["features"].items()
            if key.startswith(VIDEO_PREFIX)
        )
        return Rig(info["robot_type"], tuple(info["features"]["action"]["names"]), info["fps"], cameras)


def read_kept(folder: Folder, episodes: Sequence[tuple[Origin, Mark]], prompt: str | None) -> Iterator[KeptEpisode]:
    """Call it once the folder's clips are reclaimed."""
    if not episodes:
        return
    rig = rig_of(folder)
    layout = Format(folder.version, rig.fps, [video_key(camera) for camera, _ in rig.cameras])
    with _reading(folder.root / "meta"):
        prompts = layout.read_tasks(folder.root / "meta")
    for origin, mark in episodes:
        table, *videos = (layout.place(origin.index, key) for key in (None, *layout.video_keys))
        for name in (table, *videos):
            if not folder.is_intact(name):
                raise DataError(
                    "would_lose_episodes",
                    f"{folder.root / name} is damaged, and cannot be made again without {origin.source}; "
                    f"give that file's path too, or remove the episode with --drop {origin.identity}",
                )
        with _reading(folder.root / table), (folder.root / table).open("rb") as file:
            tasks = pq.read_table(file, columns=["task_index"])["task_index"]
            own_prompt = prompts[tasks[0].as_py()]
        episode = KeptEpisode(
            path=origin.source,
            rig=rig,
            prompt=prompt or mark.prompt or own_prompt,
            outcome=mark.outcome,
            simulated=origin.simulated,
            rollout=origin.rollout,
            trim_idle=False,
            action_shift_ms=folder.action_shift_ms,
            length=len(tasks),
            identity=origin.identity,
            key=folder.clip_name(videos[0]).partition("-")[0],
            table_path=folder.root / table,
        )
        for clip in clips_of(episode, folder.clips):
            if not clip.levels.exists():  # the export was copied without its hidden folder
                with _reading(clip.video):
                    levels = levels_in(clip.video)
                np.save(unfinished := clip.levels.with_suffix(".unfinished.npy"), levels)
                unfinished.replace(clip.levels)
        yield episode


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise DataError("not_ours", f"{path} is damaged ({error}); restore it, or export to a new folder") from None
