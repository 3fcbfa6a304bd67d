"""What training needs to know of an export, read without decoding any video."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from act_dataset.finding import DataError
from act_dataset.observation import ACTIONS, PROMPT, STATE, on_branch, repack_map
from act_dataset.robots import ROBOTS, Robot
from act_dataset.training.openpi.transforms import relative_actions
from act_dataset.training.statistics import Statistics, statistics

_REMEDY = "make one with `act-data export --format v2.1`"
_MAX_ACTION_ROWS = 2_000_000


@dataclass(frozen=True)
class Export:
    folder: Path
    robot: Robot
    fps: float
    prompts: tuple[str, ...]
    frames: int
    tables: tuple[Path, ...]


def read_export(folder: Path) -> Export:
    """Raises DataError. Given a folder that it cannot read, LeRobot would go looking for it on the model hub."""
    folder = folder.expanduser().resolve()
    try:
        info = json.loads((folder / "meta" / "info.json").read_bytes())
        if (version := info["codebase_version"]) not in ("v2.0", "v2.1"):
            raise DataError("wrong_format", f"{folder} is LeRobot {version}, which OpenPI cannot read; {_REMEDY}")
        if (robot := ROBOTS.get(info["robot_type"])) is None:
            raise DataError("unknown_robot", f"{folder} is of {info['robot_type']!r}; known: {', '.join(ROBOTS)}")
        if missing := [name for name in repack_map(robot).values() if name not in (*info["features"], PROMPT)]:
            raise DataError("bad_export", f"{folder} lacks {', '.join(missing)}, which the {robot.name} policy reads")
        tasks = (folder / "meta" / "tasks.jsonl").read_bytes().splitlines()
        tables = tuple(
            folder / info["data_path"].format(episode_chunk=index // info["chunks_size"], episode_index=index)
            for index in range(info["total_episodes"])
        )
        prompts = tuple(json.loads(line)["task"] for line in tasks)
        return Export(folder, robot, info["fps"], prompts, info["total_frames"], tables)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError("bad_export", f"{folder} is not a finished LeRobot export ({error}); {_REMEDY}") from error


def norm_stats(export: Export, horizon: int) -> dict[str, Statistics]:
    """Of the states and action chunks as `Inputs` hands them on. A large export's chunks are thinned evenly."""
    columns = repack_map(export.robot)
    step = 1 + export.frames * horizon // _MAX_ACTION_ROWS
    states, chunks = [], []
    for path in export.tables:
        state, action = _columns(path, [columns[STATE], columns[ACTIONS]])
        starts = np.arange(0, len(state), step)
        # Past the end of an episode, LeRobot repeats the last action.
        rows = np.minimum(starts[:, np.newaxis] + np.arange(horizon), len(state) - 1)
        states.append(on_branch(export.robot, state))
        chunks.append(relative_actions(export.robot, state[starts], action[rows]).reshape(-1, action.shape[1]))
    return {
        "state": statistics(export.robot, np.concatenate(states)),
        "actions": statistics(export.robot, np.concatenate(chunks)),
    }


def _columns(path: Path, names: list[str]) -> list[NDArray[np.float32]]:
    try:
        table = pq.read_table(path, columns=names)
    except (OSError, ValueError) as error:
        raise DataError("bad_export", f"{path} cannot be read ({error}); export again") from error
    return [np.asarray(table[name].combine_chunks().flatten(), np.float32).reshape(len(table), -1) for name in names]
