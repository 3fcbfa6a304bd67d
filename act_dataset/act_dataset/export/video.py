"""Encoding one camera of one episode."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from act_dataset.layouts.table import Image

# A constant quantiser keeps fast motion, where the grasp is, as sharp as the rest. Training reads frames at
# random, so a key frame is never more than three back. The colour tags state what swscale produces by default.
X264_OPTIONS = {
    "preset": "ultrafast",
    "qp": "21",
    "x264-params": "subme=1:deblock=0,0",  # on moving scenes, sharper and smaller for little time
    "g": "4",
    "bf": "0",
    "threads": "1",
    "colorspace": "smpte170m",
    "color_range": "tv",
}
LEVELS = 256
_SAMPLED_FRAME_STEP = 4
_SAMPLED_COLUMNS = 160


def encode(images: Iterable[Image], size: tuple[int, int], fps: int, target: Path) -> NDArray[np.int64]:
    """Write an MP4 file. Returns how often each level occurs in each channel, over a sample of the pixels."""
    counts = np.zeros((3, LEVELS), np.int64)
    converter = VideoReformatter()
    with av.open(str(target.absolute()), "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=fps, options=dict(X264_OPTIONS))
        codec = stream.codec_context
        codec.height, codec.width = size
        codec.pix_fmt = _pixel_format(size)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_numpy_buffer(image, "rgb24")
            frame = converter.reformat(frame, format=codec.pix_fmt)
            frame.pts, frame.time_base = index, Fraction(1, fps)
            container.mux(stream.encode(frame))
            if index % _SAMPLED_FRAME_STEP == 0:
                counts += _levels(image)
        container.mux(stream.encode())
    return counts


def levels_in(video: Path) -> NDArray[np.int64]:
    """As `encode` returns, but from the encoded frames."""
    counts = np.zeros((3, LEVELS), np.int64)
    with av.open(str(video.absolute())) as container:
        for frame in islice(container.decode(video=0), 0, None, _SAMPLED_FRAME_STEP):
            counts += _levels(np.asarray(frame.to_ndarray(format="rgb24"), np.uint8))
    return counts


def _levels(image: Image) -> NDArray[np.int64]:
    step = max(image.shape[1] // _SAMPLED_COLUMNS, 1)
    return np.array([np.bincount(image[::step, ::step, channel].ravel(), minlength=LEVELS) for channel in range(3)])


def video_feature(size: tuple[int, int], fps: int) -> dict[str, Any]:
    """The camera's entry in meta/info.json."""
    height, width = size
    video = {"height": height, "width": width, "codec": "h264", "pix_fmt": _pixel_format(size)}
    video |= {"is_depth_map": False, "fps": fps, "channels": 3}
    info = {f"video.{name}": value for name, value in video.items()} | {"has_audio": False}
    return {"dtype": "video", "shape": [height, width, 3], "names": ["height", "width", "channels"], "info": info}


def _pixel_format(size: tuple[int, int]) -> str:
    """Colour at half resolution needs even sides."""
    return "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
