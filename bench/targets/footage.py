"""Procedural footage with a photograph's statistics: edges and texture at every scale, motion, and sensor noise."""

import functools

import cv2
import numpy as np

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


def write_take(path, count=SAMPLES):
    return write_rm75(path, count, image=frame)


@functools.cache
def _scene(seed):
    """Overlapping leaves with sizes by a power law (the dead-leaves model), under 1/f shading and a lens's blur."""
    random, canvas = np.random.default_rng(seed), np.full((_SIDE, _SIDE, 3), 90, np.uint8)
    for radius in np.minimum(6 / np.sqrt(random.uniform(size=12_000)), 150):
        colour = random.uniform(40, 200) * (np.array([0.85, 1, 0.7]) + random.normal(0, 0.12, 3))
        leaf = random.uniform(0, _SIDE, 2).tolist(), (3 * radius, 1.6 * radius), random.uniform(0, 180)
        cv2.ellipse(canvas, leaf, colour.tolist(), cv2.FILLED, cv2.LINE_AA)
    octaves = (random.normal(0, 0.05, (2**power, 2**power)) for power in range(2, 10))
    shading = 1 + sum(cv2.resize(octave, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) for octave in octaves)
    return cv2.GaussianBlur(canvas * shading[..., None], (0, 0), 0.8).clip(0, 255).astype(np.uint8)


@functools.cache
def _noise():
    return np.rint(np.random.default_rng(0).standard_normal(2**24, np.float32) * NOISE_LEVELS).astype(np.int8)
