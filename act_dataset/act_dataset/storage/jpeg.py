"""JPEG frames as ALOHA stores them.

ALOHA hands its arrays to OpenCV, which assumes that they are BGR. So `cv2.imdecode` returns the array that went in,
and any other decoder returns it with the first and third channels swapped.
"""

import simplejpeg

from act_dataset.layouts.table import Image


def encode(image: Image, quality: int, *, reverse: bool = False) -> bytes:
    """With `reverse`, as if the image's channels had been reversed first."""
    # At high quality, halving the colour resolution would be the main loss, and at the edges of small red things.
    subsampling = "444" if quality >= 90 else "420"
    return bytes(simplejpeg.encode_jpeg(image, quality, _order(reverse), subsampling, fastdct=False))


def decode(data: bytes, size: tuple[int, int], *, reverse: bool = False) -> Image:
    """The array that was encoded, or that with its channels reversed. Padding after the frame is ignored."""
    if (found := size_of(data)) != size:
        raise ValueError(f"{found[1]}x{found[0]}, but the first is {size[1]}x{size[0]}")
    if data.rfind(b"\xff\xd9") < 0:  # The decoder would read the padding as the rest of the picture.
        raise ValueError("the JPEG is cut short")
    image: Image = simplejpeg.decode_jpeg(data, _order(reverse))
    return image


def size_of(data: bytes) -> tuple[int, int]:
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(data)
    except ValueError:
        raise ValueError("not a usable JPEG") from None
    return height, width


def _order(reverse: bool) -> str:
    return "RGB" if reverse else "BGR"
