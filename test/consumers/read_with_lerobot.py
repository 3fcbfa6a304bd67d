"""read_with_lerobot.py DATASET OUT.npz: saves samples of each episode as lerobot gives them."""

import sys

import numpy as np
import torch  # noqa: F401  before pyarrow, which would load an older libstdc++
from lerobot.datasets.lerobot_dataset import LeRobotDataset

root, out = sys.argv[1:]
dataset = LeRobotDataset("local/export", root=root, video_backend="pyav")
chunked = LeRobotDataset(
    "local/export", root=root, video_backend="pyav", delta_timestamps={"action": [0, 1 / dataset.fps]}
)
seen = {"length": len(dataset), "fps": dataset.fps}
start = 0
for episode in range(dataset.num_episodes):
    length = dataset.meta.episodes[episode]["length"]
    for place, row in (("first", start), ("middle", start + length // 2), ("last", start + length - 1)):
        seen |= {f"{episode}/{place}/{key}": np.asarray(value) for key, value in dataset[row].items()}
        seen[f"{episode}/{place}/padding"] = np.asarray(chunked[row]["action_is_pad"])
    start += length
for key, stats in dataset.meta.stats.items():
    seen |= {f"stats/{key}/{name}": np.asarray(value) for name, value in stats.items()}
np.savez(out, **seen)
