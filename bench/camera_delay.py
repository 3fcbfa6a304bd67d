"""Prints the errors of `check --deep`'s camera delay, on scenes and seeds that its constants were not chosen on."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

import wrist_views
from act_dataset.quality.check import check_file
from wrist_episodes import WRIST, record

DELAYS_MS = (20, 60, 120)
SECONDS = 20
FIRST_SEED = 8001
WIDTH, HEIGHT, FOCAL_PX = 160, 120, 85.0  # a D405's view, at a quarter of its resolution
WALL_M, LEAVES_M, METRES_PER_TEXEL = 0.6, 0.3, 0.004
PHOTOS = sorted((Path(__file__).parent / "targets" / "photos").glob("*.jpg"))


def path_offsets(style, random, times_s):
    """x y z in metres, then a rotation vector, in the camera's first frame."""
    reach = np.array([0.08, 0.08, 0.1, 0.2, 0.2, 0.2])

    def curve(shortest_s, longest_s, size):
        knots_s = np.cumsum(random.uniform(shortest_s, longest_s, round(SECONDS / shortest_s) + 3)) - longest_s
        return CubicSpline(knots_s, random.uniform(-1, 1, (len(knots_s), 6)) * size, bc_type="clamped")(times_s)

    if style == "curves":
        return curve(0.8, 2.5, reach)
    if style == "wavering":
        return curve(0.8, 2.5, reach) + curve(0.15, 0.4, reach / 50)
    # As from a keyboard, or at the speed limit: lines at 0.1 m/s, with short ramps and pauses.
    knots_s, places = [0.0], [np.zeros(6)]
    while knots_s[-1] < SECONDS:
        goal = random.uniform(-1, 1, 6) * reach * [1, 1, 1, 0, 0, 0]
        start_s = knots_s[-1] + random.uniform(0.3, 1.5)
        knots_s += [start_s, start_s + np.linalg.norm(goal - places[-1]) / 0.1]
        places += [places[-1], goal]
    ramps_s = np.linspace(-0.08, 0.08, 21)
    return np.column_stack(
        [np.interp(times_s[:, None] + ramps_s, knots_s, column).mean(axis=1) for column in np.transpose(places)]
    )


def photo_views(style, seed):
    """A photograph as a wall, with patches of another nearer by. Each exposure lasts 17 ms, so motion blurs."""
    random = np.random.default_rng(seed)
    times_s = np.arange(SECONDS * 120) / 120
    offsets = path_offsets(style, random, times_s)
    turns = Rotation.from_rotvec(offsets[:, 3:])
    wall, leaves = (cv2.imread(str(path)) for path in random.choice(PHOTOS, 2, replace=False))
    mask = np.uint8(cv2.resize(random.random((12, 16)), leaves.shape[1::-1], interpolation=cv2.INTER_CUBIC) > 0.7)
    lens = np.array([[FOCAL_PX, 0, WIDTH / 2], [0, FOCAL_PX, HEIGHT / 2], [0, 0, 1]])

    def seen(texture, depth_m, step):
        scale_m = METRES_PER_TEXEL * depth_m / WALL_M
        corner_m = np.append(-scale_m * np.array(texture.shape[1::-1]) / 2, depth_m) - offsets[step, :3]
        plane = np.column_stack([(scale_m, 0, 0), (0, scale_m, 0), corner_m])
        homography = lens @ turns[step].as_matrix().T @ plane
        return cv2.warpPerspective(texture, homography, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)

    def view(step):
        return np.where(seen(mask, LEAVES_M, step)[..., None], seen(leaves, LEAVES_M, step), seen(wall, WALL_M, step))

    pictures = [
        np.mean([view(max(step + shift, 0)) for shift in (-1, 0, 1)], axis=0).astype(np.uint8)
        for step in range(0, len(times_s), 4)
    ]
    return {
        "pictures": np.array(pictures),
        "joints": np.pad(offsets, ((0, 0), (0, 1))),
        "poses": np.hstack([offsets[:, :3], turns.as_quat()]),
        "times_s": times_s,
    }


def simulator_views(style, seed):
    with tempfile.NamedTemporaryFile(suffix=".npz") as drawn:
        command = [sys.executable, wrist_views.__file__, drawn.name, style, str(seed), str(SECONDS)]
        subprocess.run(command, check=True, timeout=600)
        return dict(np.load(drawn.name))


SETS = dict.fromkeys(("lines", "wavering", "curves"), photo_views) | dict.fromkeys(
    ("hand", "straight"), simulator_views
)


def print_errors(style, seeds, path):
    errors_ms, covered, lag_errors_ms = [], 0, []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        views = SETS[style](style, seed)
        for delay_ms in DELAYS_MS:
            delays = check_file(record(path, views, delay_ms, seed=seed + delay_ms), deep=True).delays
            delay = delays.cameras[WRIST.name]
            print(f"  {style} {seed}, {delay_ms} ms: {delay.unknown or f'{delay.ms:.1f} +/- {delay.error_ms:.1f}'}")
            lag_errors_ms.append(abs(delays.arm_lag.ms - 150))
            if delay.ms is not None:
                errors_ms.append(abs(delay.ms - delay_ms))
                covered += errors_ms[-1] <= delay.error_ms
    print(f"{style}: known in {len(errors_ms)} of {seeds * len(DELAYS_MS)}; arm lag within {max(lag_errors_ms):.1f} ms")
    if errors_ms:
        print(
            f"{style}: error median {np.median(errors_ms):.1f} ms, largest {max(errors_ms):.1f}; "
            f"{sum(each > 10 for each in errors_ms)} over 10 ms; {covered} within their +/-"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--seeds", type=int, default=6)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for style in arguments.sets:
            print_errors(style, arguments.seeds, Path(folder, "episode_0.hdf5"))


if __name__ == "__main__":
    main()
