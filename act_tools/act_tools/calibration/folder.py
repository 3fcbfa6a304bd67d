"""A folder of images of the board, with the tool's poses and the camera's intrinsics."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from act_lifecycle.errors import Refusal
from act_tools.calibration.board import Corners, Grey, Pattern
from act_tools.calibration.poses_file import HEADER, pose_line
from xr_rm_teleop.control.geometry import Array

POSES, CAMERA = "poses.csv", "camera.yaml"
MAX_IMAGES = 200
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")


@dataclass(frozen=True)
class Views:
    corners: dict[str, Corners]
    size: tuple[int, int]
    dropped: dict[str, str]


def image_names(folder: Path) -> list[str]:
    """In counting order: 2.png comes before 10.png."""
    names = [path.name for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES and path.name[0] != "."]
    if not names:
        raise Refusal(f"{folder}: holds no PNG, JPEG, BMP or TIFF images; add some, or capture them with --live")
    if len(names) > MAX_IMAGES:
        raise Refusal(f"{folder}: holds {len(names)} images, limit {MAX_IMAGES}; about 15 different ones are enough")
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(24), name.casefold()))


def find_boards(folder: Path, names: list[str], board: Pattern) -> Views:
    corners, dropped, sizes = {}, {}, {}
    for name in names:
        try:
            with Image.open(folder / name) as image:
                grey = np.asarray(image.convert("L"))
        except (OSError, Image.DecompressionBombError) as error:
            dropped[name] = f"it cannot be read ({error})"
            continue
        if found := board.find(grey):
            corners[name], sizes[image.size] = found, name
        else:
            dropped[name] = board.not_found
    if not corners:
        raise Refusal(
            f"{folder}: no image shows the board ({board}); check those options, and count squares, not corners"
        )
    if len(sizes) > 1:
        mixed = " and ".join(f"{name} is {width}x{height}" for (width, height), name in [*sizes.items()][:2])
        raise Refusal(f"{folder}: {mixed}; keep only the images of one camera in one mode")
    return Views(corners, next(iter(sizes)), dropped)


def add_view(folder: Path, number: int, image: Grey, tool_in_base: Array | None) -> str:
    """Each view is saved as it is taken, so a capture that ends early loses none."""
    name = f"{number:03}.png"
    Image.fromarray(image).save(folder / name)
    if tool_in_base is not None:
        with (folder / POSES).open("a", encoding="utf-8") as file:
            file.write(("" if file.tell() else f"{HEADER}\n") + f"{pose_line(name, tool_in_base)}\n")
    return name
