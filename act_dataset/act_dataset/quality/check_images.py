"""Reads every image once, to find black and frozen frames and to measure the motion in wrist cameras."""

import numpy as np

from act_dataset.finding import Finding
from act_dataset.quality.episode_figures import idle_samples
from act_dataset.quality.image_motion import ImageMotion
from act_dataset.reader import Episode
from act_dataset.robots.description import moves_with_arm

_BLACK = 8
_MAX_FROZEN_S = 0.5


def scan_images(episode: Episode) -> tuple[list[Finding], dict[str, ImageMotion]]:
    """The warnings, and each wrist camera's motion. Raises DataError at the first image that cannot be read."""
    moving = ~idle_samples(episode)
    warnings = []
    motions = {camera: ImageMotion(episode.image_size(camera)) for camera in episode.cameras if moves_with_arm(camera)}
    for camera in episode.cameras:
        black, frozen, longest, longest_end, previous = 0, 0, 0, 0, None
        for index in range(episode.count):
            image = episode.image(camera, index)
            black += int(image.max() <= _BLACK)
            # A simulated camera repeats itself exactly while nothing moves.
            repeated = previous is not None and np.array_equal(image, previous)
            frozen = frozen + int(moving[index]) if repeated else 0
            if camera in motions:
                motions[camera].add(image, repeated=repeated)
            if frozen > longest:
                longest, longest_end = frozen, index
            previous = image
        if black:
            warnings.append(Finding("black_frames", f"{camera} {black} of {episode.count}"))
        if (seconds := longest / episode.fps) > _MAX_FROZEN_S:
            detail = f"{camera} unchanged for {seconds:.1f} s of motion, up to sample {longest_end}"
            warnings.append(Finding("frozen_frames", detail))
    return warnings, motions
