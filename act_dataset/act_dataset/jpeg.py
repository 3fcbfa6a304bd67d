"""JPEG frames as ALOHA stores them.

ALOHA hands its arrays to OpenCV, which takes them for BGR. So `cv2.imdecode` returns the array that went in,
and any other decoder returns it with the first and third channels swapped.
"""

import io

import numpy as np
import PIL.Image

from act_dataset.layout import Image


def encode(stored: Image, quality: int) -> bytes:
    height, width, _ = stored.shape
    output = io.BytesIO()
    PIL.Image.frombytes("RGB", (width, height), stored.tobytes(), "raw", "BGR").save(output, "JPEG", quality=quality)
    return output.getvalue()


def decode(data: bytes, size: tuple[int, int], *, reverse: bool = False) -> Image:
    """The array that was encoded, or that with its channels reversed. Padding after the frame is ignored."""
    picture = _open(data)
    if picture.size != size[::-1]:
        raise ValueError(f"{picture.width}x{picture.height}, but the first is {size[1]}x{size[0]}")
    pixels = (picture if picture.mode == "RGB" else picture.convert("RGB")).tobytes("raw", "RGB" if reverse else "BGR")
    return np.frombuffer(bytearray(pixels), np.uint8).reshape(*size, 3)


def size_of(data: bytes) -> tuple[int, int]:
    width, height = _open(data).size
    return height, width


def _open(data: bytes) -> PIL.Image.Image:
    try:
        return PIL.Image.open(io.BytesIO(data), formats=["JPEG"])
    except (PIL.UnidentifiedImageError, PIL.Image.DecompressionBombError):
        raise ValueError("not a usable JPEG") from None
