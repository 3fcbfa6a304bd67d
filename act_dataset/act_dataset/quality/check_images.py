"""Finds black and frozen frames, by reading every image."""

from collections.abc import Iterator

import numpy as np

from act_dataset.finding import Finding
from act_dataset.quality.episode_figures import idle_samples
from act_dataset.reader import Episode

_BLACK = 8
_MAX_FROZEN_S = 0.5


def image_warnings(episode: Episode) -> Iterator[Finding]:
    """Raises DataError at the first image that cannot be read."""
    moving = ~idle_samples(episode)
    for camera in episode.cameras:
        black, frozen, longest, longest_end, previous = 0, 0, 0, 0, None
        for index in range(episode.count):
            image = episode.image(camera, index)
            black += int(image.max() <= _BLACK)
            # A simulated camera repeats itself exactly while nothing moves.
            if previous is not None and np.array_equal(image, previous):
                frozen += int(moving[index])
            else:
                frozen = 0
            if frozen > longest:
                longest, longest_end = frozen, index
            previous = image
        if black:
            yield Finding("black_frames", f"{camera} {black} of {episode.count}")
        if (seconds := longest / episode.fps) > _MAX_FROZEN_S:
            detail = f"{camera} unchanged for {seconds:.1f} s of motion, up to sample {longest_end}"
            yield Finding("frozen_frames", detail)
