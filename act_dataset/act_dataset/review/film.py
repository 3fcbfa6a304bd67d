"""An episode's frames as one small picture: time runs across, and each camera has a row."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from act_dataset.reader import Episode

FRAMES = 8
MAX_CAMERAS = 4
MAX_JPEG_BYTES = 60_000
_FRAME_WIDTH = 160


@dataclass(frozen=True)
class Film:
    jpeg_base64: str
    size: tuple[int, int]
    cameras: list[str]
    indices: list[int]


def film_of(episode: Episode) -> Film:
    """Evenly spaced frames, the first and last among them."""
    cameras = list(episode.cameras)[:MAX_CAMERAS]
    indices = [int(index) for index in np.linspace(0, episode.count - 1, FRAMES).round()]
    height, width = episode.image_size(cameras[0])
    cell = (_FRAME_WIDTH, int(np.clip(round(_FRAME_WIDTH * height / max(width, 1)), 40, 240)))
    sheet = Image.new("RGB", (cell[0] * FRAMES, cell[1] * len(cameras)))
    for row, camera in enumerate(cameras):
        for column, index in enumerate(indices):
            frame = Image.fromarray(episode.image(camera, index))
            scale = min(cell[0] / frame.width, cell[1] / frame.height)
            size = (max(round(frame.width * scale), 1), max(round(frame.height * scale), 1))
            frame = frame.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
            sheet.paste(frame, (column * cell[0] + (cell[0] - frame.width) // 2, row * cell[1]))
    return Film(base64.b64encode(_bounded_jpeg(sheet)).decode(), sheet.size, cameras, indices)


def _bounded_jpeg(sheet: Image.Image) -> bytes:
    """Lower the quality, and then the resolution, until the picture fits. Foliage and sensor noise need this."""
    for quality in (75, 55, 35):
        sheet.save(jpeg := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        if jpeg.tell() <= MAX_JPEG_BYTES:
            return jpeg.getvalue()
    return _bounded_jpeg(sheet.reduce(2))
