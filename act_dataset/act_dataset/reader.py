"""Opening an episode file, which may be anything."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from act_dataset.act_layout import ACTION, CAMERAS, FORMAT_VERSION, act_layout
from act_dataset.finding import DataError
from act_dataset.names import PARTIAL_SUFFIX
from act_dataset.salvage import HDF5_ERRORS

_REQUIRED_ATTRIBUTES = (
    *("format_version", "sim", "task_name", "prompt", "arm", "sample_rate_hz", "stride", "action_alignment"),
    *("color_order", "episode_status", "interrupted", "joint_names", "joint_lower_limits", "joint_upper_limits"),
    *(camera.serial_attribute for camera in CAMERAS),
)


class Episode:
    """An open file whose datasets have the layout's types and shapes. `episode[path]` reads a column, once."""

    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self.attributes: Mapping[str, Any] = file.attrs
        if (version := self.attributes.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise DataError("newer_format", f"format_version {version}, this reads {FORMAT_VERSION}; upgrade act-data")
        self._read: dict[str, NDArray[Any]] = {}
        self.count: int = (self._open(ACTION).shape or (0,))[0]
        self.layout = act_layout({camera.name: self._open(camera.image).shape[1:3] for camera in CAMERAS})
        self._datasets = {}
        for column in (*self.layout.columns, *self.layout.images):
            dataset = self._datasets[column.path] = self._open(column.path)
            if dataset.dtype != column.dtype or dataset.shape != (self.count, *column.shape):
                needed = f"{column.dtype} {(self.count, *column.shape)}"
                raise DataError("bad_layout", f"/{column.path} is {dataset.dtype} {dataset.shape}, need {needed}")
        # Before anything is read, so that a header cannot claim more memory than its file has bytes.
        size = file.id.get_filesize()
        if self.count * max(self.layout.image_bytes, self.layout.empty_rows(0).itemsize) > size:
            raise DataError("bad_layout", f"{self.count} samples cannot fit in the file's {size} bytes")
        if missing := [name for name in _REQUIRED_ATTRIBUTES if name not in self.attributes]:
            raise DataError("bad_layout", f"no root attribute {', '.join(missing)}")

    def __getitem__(self, path: str) -> NDArray[Any]:
        if path not in self._read:
            dataset = self._datasets[path]
            values = np.empty(dataset.shape, dataset.dtype)
            dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
            self._read[path] = values
        return self._read[path]

    def _open(self, path: str) -> Any:
        # The low-level call takes a fraction of the time of file[path], and every file has 40 of these.
        try:
            return h5py.h5d.open(self._file.id, path.encode())
        except KeyError:
            raise DataError("bad_layout", f"no dataset /{path}") from None


@contextmanager
def open_episode(path: Path) -> Iterator[Episode]:
    """Raises DataError, whatever is wrong with the file and whenever that shows."""
    if path.name.endswith(PARTIAL_SUFFIX):
        raise DataError("partial_file", "a take that is being recorded, or that a crash left unfinished")
    try:
        if not path.is_file():
            raise DataError("unreadable", "not a regular file" if path.exists() else "no such file or folder")
        if path.stat().st_size == 0:
            raise DataError("unreadable", "the file is empty")
        with h5py.File(path, "r") as file:
            yield Episode(file)
    except (*HDF5_ERRORS, OverflowError) as error:
        cause = " ".join(str(error).split())
        if "signature not found" in cause:
            cause = "not an HDF5 file"
        elif "truncated file" in cause:
            cause = "the file is truncated; copy it again"
        raise DataError("unreadable", cause) from error
