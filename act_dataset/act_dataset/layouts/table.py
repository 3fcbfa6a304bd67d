"""A file layout as a table. The writer and the reader know no dataset by name."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[Any]
"""A structured array with one field per column, named by the column's path."""
Image = NDArray[np.uint8]


@dataclass(frozen=True)
class Column:
    """One dataset. Its first axis is time; `shape` is that of one sample."""

    path: str
    dtype: str
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...]
    images: tuple[Column, ...]
    """Stored uncompressed, one chunk per frame."""
    constants: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Datasets with no time axis, by path."""

    @property
    def image_bytes(self) -> int:
        """The size of one sample's images."""
        return sum(math.prod(image.shape) * np.dtype(image.dtype).itemsize for image in self.images)

    def empty_rows(self, count: int) -> Rows:
        return np.zeros(count, [(column.path, column.dtype, column.shape) for column in self.columns])


def columns(group: str, names: str, dtype: str, *shape: int) -> tuple[Column, ...]:
    """Several columns of one type, from names separated by spaces."""
    return tuple(Column(group + name, dtype, shape) for name in names.split())
