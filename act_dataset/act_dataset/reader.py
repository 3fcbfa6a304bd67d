"""Opens and validates an episode file. Every command reads episodes through this module."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import DataError
from act_dataset.layouts.common import NEWEST_FORMAT_VERSION
from act_dataset.layouts.detection import ANY_FLOAT, layout_of
from act_dataset.layouts.table import Image
from act_dataset.storage.hdf5 import Attributes, Dataset, Frames, reading
from act_dataset.storage.names import PARTIAL_SUFFIX

MAX_SAMPLES = 1_000_000
"""Nine hours at 30 Hz."""
MAX_FPS = 1000


class Episode:
    """An open file whose datasets have its layout's types and shapes. Values are as stored, so may be NaN.

    Images, attributes and `episode[path]` are read on demand, while the file is open.
    The rest stays valid after it is closed.
    """

    def __init__(self, path: Path, file: h5py.File) -> None:
        self.path, self.file = path, file
        self.attributes: Mapping[str, Any] = Attributes(file)
        if (version := self.attributes.get("format_version", 1)) > NEWEST_FORMAT_VERSION:
            raise DataError(
                "newer_format", f"format_version {version}, this reads {NEWEST_FORMAT_VERSION}; upgrade act-data"
            )
        self.layout = layout = layout_of(file, self.attributes)
        self.robot = layout.robot
        self._file_bytes: int = file.id.get_filesize()
        self._datasets: dict[str, Dataset] = {}
        self._read: dict[str, NDArray[Any]] = {}
        self.count = self._validated_count()
        if missing := [name for name in layout.required_attributes if name not in self.attributes]:
            raise DataError("bad_layout", f"no root attribute {', '.join(missing)}")

        self.color_order = str(self.attributes.get("color_order", layout.color_order))
        """Of the stored arrays. `image` gives RGB whatever this is."""
        if self.color_order not in (orders := {"RGB", layout.color_order}):
            raise DataError("bad_layout", f"color_order is {self.color_order}, need {' or '.join(sorted(orders))}")
        self.frames = {
            camera: Frames(self._dataset(image), self.count, bgr=self.color_order == "BGR")
            for camera, image in layout.images.items()
        }
        self.cameras = tuple(self.frames)

        self.fps = float(self.attributes.get(layout.rate_attribute, self.robot.fps))
        """The nominal rate."""
        if not 0 < self.fps <= MAX_FPS:
            raise DataError("bad_layout", f"{layout.rate_attribute} is {self.fps:g}, need above 0 and up to {MAX_FPS}")
        self.prompt: str | None = str(self.attributes.get("prompt", "")).strip() or None
        self.simulated = bool(self.attributes.get("sim", False))

        self.state = self.robot.continuous(np.hstack([self[part] for part in layout.state]))
        self.action = self.robot.continuous(
            np.hstack([self[part] for part in layout.action]), self.state[0] if self.count else None
        )
        self.times_s: NDArray[np.float64] | None = None
        if layout.clock:
            ticks = self[layout.clock[0]]
            with np.errstate(invalid="ignore"):
                self.times_s = (ticks - ticks[:1]) / layout.clock[1]

    def __getitem__(self, path: str) -> NDArray[Any]:
        """A whole dataset, as stored. It is read once."""
        if path not in self._read:
            with reading(f"/{path}"):
                self._read[path] = self._dataset(path).read()
        return self._read[path]

    @property
    def sample_times_s(self) -> NDArray[np.float64]:
        """The file's times, or nominal ones if it has none."""
        return np.arange(self.count) / self.fps if self.times_s is None else self.times_s

    @property
    def motion_digest(self) -> str:
        """The same for a copy or a compressed copy, and different for any other episode."""
        return hashlib.sha256(self.state.tobytes() + self.action.tobytes()).hexdigest()[:16]

    def image_size(self, camera: str) -> tuple[int, int]:
        """(height, width)"""
        return self.frames[camera].size

    def image(self, camera: str, index: int) -> Image:
        """A new, contiguous RGB array. A negative index counts from the end."""
        return self.frames[camera].rgb(range(self.count)[index])

    def _dataset(self, path: str) -> Dataset:
        if path not in self._datasets:
            dataset = Dataset(self.file, path)
            dataset.require_room(self._file_bytes)
            self._datasets[path] = dataset
        return self._datasets[path]

    def _validated_count(self) -> int:
        count = (Dataset(self.file, self.layout.action[0]).shape or (0,))[0]
        if count > MAX_SAMPLES:
            raise DataError("bad_layout", f"{count} samples cannot fit in one episode, limit {MAX_SAMPLES}")
        for column in self.layout.columns:
            dataset = self._dataset(column.path)
            typed = dataset.dtype.kind == "f" if column.dtype == ANY_FLOAT else dataset.dtype == column.dtype
            if not typed or dataset.shape != (count, *column.shape):
                raise dataset.wrong(f"{column.dtype} {(count, *column.shape)}")
        return count


@contextmanager
def open_episode(path: Path, *, allow_partial: bool = False) -> Iterator[Episode]:
    """Opening and every later read raise DataError, whatever is wrong with the file."""
    if path.name.endswith(PARTIAL_SUFFIX) and not allow_partial:
        raise DataError("partial_file", "an episode that is being recorded, or that a crash left unfinished")
    with reading():
        if not path.is_file():
            raise DataError("unreadable", "not a regular file" if path.exists() else "no such file or folder")
        if path.stat().st_size == 0:
            raise DataError("unreadable", "the file is empty")
        # With no chunk cache, a frame goes straight from the file to its array.
        file = h5py.File(path, "r", rdcc_nbytes=0)
    with file:
        with reading():
            episode = Episode(path, file)
        yield episode
