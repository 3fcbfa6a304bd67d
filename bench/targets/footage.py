"""Footage made of photographs, with motion and sensor noise."""

import functools
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from episode_layouts import write_rm75

HEIGHT, WIDTH = 480, 640
SAMPLES = 600  # 20 s
NOISE_LEVELS = 3.0
_SIDE = 1200


def frame(camera, index):
    """Camera 0 is fixed, and something crosses its view. Camera 1 pans, rolls and closes in, as on a wrist."""
    time_s = index / 30
    turn = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), 12 * np.sin(0.7 * time_s), 1.15 + 0.15 * np.sin(time_s / 2))
    turn[:, 2] += (WIDTH - _SIDE) / 2 + 130 * np.sin(0.9 * time_s), (HEIGHT - _SIDE) / 2 + 90 * np.cos(0.6 * time_s)
    image = cv2.warpAffine(_scene(1), turn, (WIDTH, HEIGHT))
    if camera == 0:
        arm, image = image, _scene(0)[:HEIGHT, :WIDTH].copy()
        left = round(220 + 180 * np.sin(0.9 * time_s))
        image[120:, left : left + 200] = arm[120:, left : left + 200]
    # Cut from a far place in one long strip, the noise is new to an encoder in every frame.
    start = np.random.default_rng([camera, index]).integers(len(_noise()) - image.size)
    return cv2.add(image, _noise()[start : start + image.size].reshape(image.shape), dtype=cv2.CV_8U)


def write_footage_episode(path, count=SAMPLES):
    return write_rm75(path, count, image=frame)


@functools.cache
def _scene(camera):
    """A band of each photograph, mirrored to fill it: scaling one up would smooth it, and flatter the encoders."""
    bands, height = [], _SIDE // 3
    for name in np.roll(("coffee", "cat", "rocket"), camera):
        photo = np.asarray(Image.open(Path(__file__).with_name("photos") / f"{name}.jpg"))[-height:]
        bands.append(np.pad(photo, ((0, height - len(photo)), (0, _SIDE - photo.shape[1]), (0, 0)), "reflect"))
    return np.vstack(bands)


@functools.cache
def _noise():
    return np.rint(np.random.default_rng(0).standard_normal(2**24, np.float32) * NOISE_LEVELS).astype(np.int8)
