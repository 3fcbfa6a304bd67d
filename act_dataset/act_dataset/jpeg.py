"""JPEG frames as ALOHA stores them.

ALOHA hands its arrays to OpenCV, which takes them for BGR. So `cv2.imdecode` returns the array that went in,
and any other decoder returns it with the first and third channels swapped.
"""

import io

import numpy as np
import PIL.Image

from act_dataset.layout import Image

_END_OF_IMAGE = b"\xff\xd9"


def encode(image: Image, quality: int, *, reverse: bool = False) -> bytes:
    """With `reverse`, as if the image's channels had been reversed first."""
    height, width, _ = image.shape
    picture = PIL.Image.frombytes("RGB", (width, height), image.tobytes(), "raw", "RGB" if reverse else "BGR")
    output = io.BytesIO()
    # At high quality, halving the colour resolution would be the main loss, and at the edges of small red things.
    picture.save(output, "JPEG", quality=quality, subsampling="4:4:4" if quality >= 90 else "4:2:0")
    return output.getvalue()


def decode(data: bytes, size: tuple[int, int], *, reverse: bool = False) -> Image:
    """The array that was encoded, or that with its channels reversed. Padding after the frame is ignored."""
    picture = _open(data)
    if data.rfind(_END_OF_IMAGE) < 0:  # The decoder would take the padding for the rest of the picture.
        raise ValueError("the JPEG is cut short")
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
