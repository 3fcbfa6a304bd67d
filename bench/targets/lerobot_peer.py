"""Run in lerobot's environment as `lerobot_peer.py EPISODE OUT live|default`: records it, and prints the cost."""

import json
import os
import sys
import time

import h5py
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def main(episode, out, mode):
    with h5py.File(episode, "r") as file:
        images = {f"observation.images.{name}": data[:] for name, data in file["observations/images"].items()}
        numbers = {"observation.state": file["observations/qpos"][:], "action": file["action"][:]}
    axes = ["height", "width", "channels"]
    features = {key: {"dtype": "video", "shape": data.shape[1:], "names": axes} for key, data in images.items()}
    features |= {key: {"dtype": "float32", "shape": data.shape[1:], "names": None} for key, data in numbers.items()}
    options = {
        "live": {"streaming_encoding": True, "encoder_drop_on_full": False},
        "default": {"image_writer_threads": 4 * len(images)},  # as lerobot-record sets it
    }
    dataset = LeRobotDataset.create("local/bench", 30, features, root=out, **options[mode])
    began_s, began_cpu_s = time.monotonic(), sum(os.times()[:4])
    for index in range(len(numbers["action"])):
        dataset.add_frame({key: data[index] for key, data in (images | numbers).items()} | {"task": "Pick."})
    dataset.save_episode()
    dataset.finalize()
    print("COST", json.dumps({"wall_s": time.monotonic() - began_s, "cpu_s": sum(os.times()[:4]) - began_cpu_s}))


if __name__ == "__main__":
    main(*sys.argv[1:])
