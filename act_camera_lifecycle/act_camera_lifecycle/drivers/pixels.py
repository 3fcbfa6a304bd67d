"""Turns what a USB camera sends into RGB and millimetres. Pillow and PyAV release the GIL while they work."""

import io

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

COLOUR_FORMATS = ("YUYV", "RGB", "MJPG")
"""Best first: MJPG loses detail, and an SDK's RGB may be MJPG that it has decoded."""


def to_rgb(data: NDArray[np.uint8], colour_format: str, width: int, height: int) -> NDArray[np.uint8] | None:
    """None for a frame that was damaged on the way. An RGB frame is not copied."""
    try:
        if colour_format == "MJPG":
            picture = Image.open(io.BytesIO(data.data), formats=["JPEG"])
            return np.asarray(picture) if (picture.size, picture.mode) == ((width, height), "RGB") else None
        if colour_format == "YUYV":
            packed = av.VideoFrame.from_ndarray(data.reshape(height, width, 2), format="yuyv422")
            return np.ascontiguousarray(packed.to_ndarray(format="rgb24"), np.uint8)
        return data.reshape(height, width, 3)
    except (OSError, ValueError):
        return None


def to_millimetres(counts: NDArray[np.uint16], mm_per_count: float) -> NDArray[np.uint16]:
    """A distance that 16 bits cannot hold becomes 0, unknown."""
    millimetres = np.rint(counts * np.float32(mm_per_count))
    return np.where(millimetres <= np.iinfo(np.uint16).max, millimetres, 0).astype(np.uint16)
