"""The default export beside the real lerobot's live encoder, on one episode."""

import json
import re
from pathlib import Path

import av
import cv2
import numpy as np

from consumers import run_offline
from episodes_model import CAMERAS
from targets.commands import seconds
from targets.footage import SAMPLES, frame, write_footage_episode
from targets.row import Row, figure


def lerobot_cost(episode, out, mode):
    """Its wall_s and cpu_s, without its start-up and without reading the episode."""
    script = Path(__file__).with_name("lerobot_peer.py")
    printed = run_offline("lerobot-newest", script, episode, out, mode, home=out.parent)
    return json.loads(re.search(r"COST (\{.*\})", printed)[1])


def quality(dataset):
    """PSNR in dB over every RGB value of both cameras, and the videos' size in MB."""
    squared_errors, size = [], 0
    for number, camera in enumerate(CAMERAS):
        (video,) = (dataset / "videos").glob(f"*{camera.name}/**/*.mp4")
        size += video.stat().st_size
        with av.open(str(video)) as container:
            for index, decoded in zip(range(SAMPLES), container.decode(video=0), strict=True):
                image = decoded.to_ndarray(format="rgb24")
                squared_errors.append(cv2.norm(image, frame(number, index), cv2.NORM_L2SQR) / image.size)
    return 10 * np.log10(255**2 / np.mean(squared_errors)), size / 1e6


def against_lerobot(folder):
    episode = write_footage_episode(folder / "picks/episode_0.hdf5")
    peer_rate = SAMPLES / lerobot_cost(episode, folder / "peer", "live")["wall_s"]
    rate = SAMPLES / seconds("act-data", "export", episode, "--out", folder / "ours")
    (psnr_db, size_mb), (peer_db, peer_mb) = quality(folder / "ours"), quality(folder / "peer")
    note = f"lerobot live: {figure(peer_rate)}; ours is {rate / peer_rate:.1f}x"
    yield Row("Export speed, 4x lerobot's", rate, "samples/s", "≥", 4 * peer_rate, note)
    yield Row("Export PSNR, no lower than lerobot's", psnr_db, "dB", "≥", peer_db, f"{psnr_db - peer_db:+.2f} dB")
    yield Row("Export size, 1.6x lerobot's", size_mb, "MB", "≤", 1.6 * peer_mb, f"lerobot live: {figure(peer_mb)}")
