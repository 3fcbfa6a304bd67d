"""Reading from an HDF5 file that may be damaged, or may claim more than it holds."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import DataError
from act_dataset.layouts.table import Image
from act_dataset.storage.salvage import HDF5_ERRORS

MAX_IMAGE_SIDE = 8192
_BEST_GZIP_RATIO = 1032


@contextmanager
def reading(thing: str = "") -> Iterator[None]:
    """Turns whatever a damaged file raises into a DataError."""
    try:
        yield
    except (*HDF5_ERRORS, OverflowError) as error:
        cause = " ".join(str(error).split())
        if "signature not found" in cause:
            cause = "not an HDF5 file"
        elif "truncated file" in cause:
            cause = "the file is truncated; copy it again"
        raise DataError("unreadable", f"{thing}: {cause}" if thing else cause) from error


class Attributes(Mapping[str, Any]):
    """Root attributes, each read once when first wanted. Text is str, however it was stored."""

    def __init__(self, file: h5py.File) -> None:
        self._stored = file.attrs
        self._names = list(self._stored)
        self._read: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._read:
            with reading(f"attribute {name}"):
                value = self._stored[name]
            self._read[name] = value.decode(errors="replace") if isinstance(value, bytes) else value
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Dataset:
    """h5py's low-level calls take a fraction of the time of file[path], and an episode has 40 datasets."""

    def __init__(self, file: h5py.File, path: str) -> None:
        try:
            self.id = h5py.h5d.open(file.id, path.encode())
        except KeyError:
            raise DataError("bad_layout", f"no dataset /{path}") from None
        self.path = path
        self.shape: tuple[int, ...] = self.id.shape or ()
        self.dtype: np.dtype[Any] = self.id.dtype

    def wrong(self, needed: str) -> DataError:
        return DataError("bad_layout", f"/{self.path} is {self.dtype} {self.shape}, need {needed}")

    def require_room(self, file_bytes: int) -> None:
        """So that a header cannot claim more memory than its file could fill."""
        size = math.prod(self.shape) * self.dtype.itemsize
        if size > file_bytes and (size > file_bytes * _BEST_GZIP_RATIO or not self._filtered()):
            raise DataError("bad_layout", f"/{self.path} {self.shape} cannot fit in the file's {file_bytes} bytes")

    def is_whole(self) -> bool:
        """False if a part was never written, which HDF5 would read as zeros."""
        plan = self.id.get_create_plist()
        if plan.get_layout() == h5py.h5d.CHUNKED:
            chunks = math.prod(-(-size // chunk) for size, chunk in zip(self.shape, plan.get_chunk(), strict=True))
            if self.id.get_num_chunks() < chunks:
                return False
        elif not self.id.get_storage_size():
            return False
        # Room that was set aside but not filled shows only by its zeros. A camera that is blank throughout is whole.
        last = self.shape[0] - 1
        top_line = self._part(last, 0)  # spares reading the whole image
        return bool(top_line.any() or self.row(last).any() or not self.row(0).any())

    def read(self) -> NDArray[Any]:
        values = np.empty(self.shape, self.dtype)
        self.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
        return values

    def row(self, index: int) -> NDArray[Any]:
        return self._part(index)

    def _part(self, *place: int) -> NDArray[Any]:
        """As `values[place]`."""
        rest = self.shape[len(place) :]
        values = np.empty((*[1] * len(place), *rest), self.dtype)
        space = self.id.get_space()
        space.select_hyperslab((*place, *[0] * len(rest)), values.shape)
        self.id.read(h5py.h5s.create_simple(values.shape), space, values)
        return values.reshape(rest)

    def _filtered(self) -> bool:
        return bool(self.id.get_create_plist().get_nfilters())


class Frames:
    """One camera's images, raw or JPEG. The decoder is imported only for JPEG."""

    def __init__(self, dataset: Dataset, count: int, *, bgr: bool) -> None:
        self.dataset, self._bgr = dataset, bgr
        shape = dataset.shape
        self.compressed = len(shape) == 2
        if dataset.dtype != np.uint8 or shape[:1] != (count,) or not (self.compressed or shape[3:] == (3,)):
            raise dataset.wrong(f"uint8 ({count}, height, width, 3), or ({count}, bytes) of JPEG")
        if not self.compressed:
            self.size = shape[1], shape[2]
        else:
            from act_dataset.storage import jpeg

            with reading(f"/{dataset.path} frame 0"):
                self.size = jpeg.size_of(dataset.row(0).tobytes()) if count else (1, 1)
        if not 0 < min(self.size) <= max(self.size) <= MAX_IMAGE_SIDE:
            raise dataset.wrong(f"images of 1 to {MAX_IMAGE_SIDE} pixels a side")

    def stored(self, index: int) -> NDArray[np.uint8]:
        with reading(f"/{self.dataset.path} frame {index}"):
            return self.dataset.row(index)

    def rgb(self, index: int) -> Image:
        stored = self.stored(index)
        if self.compressed:
            from act_dataset.storage import jpeg

            with reading(f"/{self.dataset.path} frame {index}"):
                return jpeg.decode(stored.tobytes(), self.size, reverse=self._bgr)
        if self._bgr:
            # Faster than copying a reversed view.
            blue = stored[..., 0].copy()
            stored[..., 0] = stored[..., 2]
            stored[..., 2] = blue
        return stored
