"""The tool's pose for each image, from a table as it is typed or a spreadsheet saves it."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
from scipy.spatial.transform import Rotation

from act_lifecycle.errors import Refusal
from act_tools.calibration.documents import read_text
from act_tools.calibration.lens import rigid
from xr_rm_teleop.control.geometry import Array

HEADER = "image,x_m,y_m,z_m,qx,qy,qz,qw"
MAX_REACH_M = 5.0
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_ANGLES = {"deg": math.pi / 180, "degrees": math.pi / 180, "rad": 1.0, "radians": 1.0}
_POSITION, _QUATERNION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
_ROTATION_VECTOR = ("rotvecx", "rotvecy", "rotvecz")
_ROTATIONS = (_QUATERNION, ("rx", "ry", "rz"), ("roll", "pitch", "yaw"), _ROTATION_VECTOR)
_IMAGE = ("image", "imagename", "imagefile", "img", "file", "filename", "name")

_Row = tuple[int, list[str]]


def pose_line(image: str, tool_in_base: Array) -> str:
    numbers = [*tool_in_base[:3, 3], *Rotation.from_matrix(tool_in_base[:3, :3]).as_quat(canonical=True)]
    return ",".join([image, *(f"{number:.7f}" for number in numbers)])


def read_poses(path: Path, images: Sequence[str]) -> dict[str, Array]:
    """The tool in the base, by the name of its image."""
    try:
        header, rows = _table(read_text(path))
        return _poses(header, rows, images)
    except (ValueError, csv.Error) as error:
        raise Refusal(f"{path}: {error}") from None


def _poses(header: list[str], rows: list[_Row], images: Sequence[str]) -> dict[str, Array]:
    labels = [_label(cell) for cell in header]
    names = [name for name, _ in labels]
    rotation = next((group for group in _ROTATIONS if set(group) <= set(names)), None)
    if rotation is None:
        raise ValueError("has no rotation; add the columns qx, qy, qz, qw or rx_deg, ry_deg, rz_deg")
    columns = []
    for name in (*_POSITION, *rotation):
        at = names.index(name)
        units = _LENGTHS if name in _POSITION else {"": 1.0} if name in _QUATERNION else _ANGLES
        if names.count(name) > 1:
            raise ValueError(f"two columns are named {name}; keep one")
        if labels[at][1] not in units:
            choices = " or ".join(f"{name}_{unit}".rstrip("_") for unit in units if len(unit) < 4)
            raise ValueError(f"the unit of column {header[at]!r} is not clear; name it {choices}")
        columns.append((at, units[labels[at][1]]))
    image_at = next((names.index(name) for name in _IMAGE if name in names), None)
    if image_at is None and len(rows) != len(images):
        raise ValueError(f"{len(rows)} poses for {len(images)} images; add a column `image` that names each one's")

    poses: dict[str, Array] = {}
    for index, (line, cells) in enumerate(rows):
        try:
            if any(cells[len(header) :]):
                raise ValueError(f"{len(cells)} values under {len(header)} headings; write decimals with a point")
            cells = cells + [""] * len(header)
            image = images[index] if image_at is None else _image_named(cells[image_at], images)
            if image in poses:
                raise ValueError(f"{image} already has a pose; keep one")
            poses[image] = _pose(np.array([_number(cells[at], header[at]) * unit for at, unit in columns]), rotation)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    return poses


def _table(text: str) -> tuple[list[str], list[_Row]]:
    """The header is the first line that names x, y and z. Its delimiter is used for the other lines."""
    lines = unicodedata.normalize("NFKC", text).splitlines()
    for start, line in enumerate(lines):
        for delimiter in ",;\t| ":
            header = next(_split([line.lstrip("# ")], delimiter))  # NumPy writes it as a comment
            if set(_POSITION) <= {_label(cell)[0] for cell in header}:
                rows = enumerate(_split(lines[start + 1 :], delimiter), start + 2)
                return header, [row for row in rows if _holds_data(row[1]) and row[1] != header]
    raise ValueError(f"no line names the columns x, y and z; start the file with a line such as {HEADER}")


def _split(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    for line in lines:
        tidy = " ".join(line.split()) if delimiter == " " else line
        yield [cell.strip() for cell in next(csv.reader([tidy], delimiter=delimiter, skipinitialspace=True))]


def _holds_data(cells: list[str]) -> bool:
    text = "".join(cells)
    return bool(text.strip("-:= ")) and not text.startswith("#")


def _label(heading: str) -> tuple[str, str]:
    """The name and the unit in `x_mm`, `X (mm)` or `Rx [°]`."""
    words = re.findall(r"[^\W_]+", heading.casefold().replace("°", " deg"))
    unit = words.pop() if len(words) > 1 and words[-1] in _LENGTHS | _ANGLES else ""
    return "".join(words), unit


def _image_named(cell: str, images: Sequence[str]) -> str:
    def key(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold().lstrip("0")  # Spreadsheets turn 007 into 7.

    wanted = PureWindowsPath(cell).name
    found = [image for image in images if image == wanted]
    found = found or [image for image in images if wanted and key(wanted) in (key(image), key(Path(image).stem))]
    if len(found) != 1:
        raise ValueError(f"{len(found) or 'no'} images are named {cell!r:.60}; correct the name or remove the line")
    return found[0]


def _number(cell: str, heading: str) -> float:
    text = cell.replace("\N{MINUS SIGN}", "-")
    # Only millimetres reach a thousand.
    if _label(heading)[1] == "mm" and re.fullmatch(r"[-+]?[1-4],\d{3}", text):
        raise ValueError(f"{heading} is {cell!r}, which reads two ways; write it with a decimal point or no comma")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", text) or len(text) > 40:
        raise ValueError(f"{heading} is {cell!r:.40}; write a plain number, such as -12.5")
    return float(text.replace(",", "."))


def _pose(values: Array, rotation: tuple[str, ...]) -> Array:
    position, turn = values[:3], values[3:]
    if (reach_m := np.linalg.norm(position)) > MAX_REACH_M:
        raise ValueError(f"the tool is {reach_m:.4g} m from the base, limit {MAX_REACH_M:g}; check the columns' unit")
    if rotation == _QUATERNION:
        if abs((norm := np.linalg.norm(turn)) - 1) > 0.01:
            raise ValueError(f"the quaternion has length {norm:.4g}, not 1; check its four numbers")
        return rigid(Rotation.from_quat(turn).as_matrix(), position)
    if (most := np.abs(turn).max()) > math.tau + 0.01:
        raise ValueError(f"an angle is {math.degrees(most):.0f} degrees, limit 360; check the columns' unit")
    if rotation == _ROTATION_VECTOR:
        return rigid(Rotation.from_rotvec(turn).as_matrix(), position)
    return rigid(Rotation.from_euler("xyz", turn).as_matrix(), position)  # Lower case: about the fixed axes.
