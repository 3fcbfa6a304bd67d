"""An HDF5 file that grows a sample at a time, and stays readable if its process is killed."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from act_dataset.layouts.table import Column, Image, Layout, Rows
from act_dataset.storage.names import COUNT_ATTRIBUTE, RESERVE_ATTRIBUTE

COMMIT_ROWS = 15
"""Samples between two syncs, which is the most that a crash takes from the file."""
_CHUNK_ROWS = 16 * COMMIT_ROWS
_MEMORY = "/dev/shm"  # conda's Python has no os.memfd_create


class EpisodeFile:
    """Writes whole chunks past HDF5's cache, which costs a third of assigning rows. For one thread at a time."""

    def __init__(self, path: Path, layout: Layout, attributes: Mapping[str, Any]) -> None:
        # HDF5 holds the GIL while it creates a file, so a frozen disk would stop every thread of the process.
        # The file is therefore built in memory, and its descriptor is then pointed at a copy on the disk.
        with tempfile.TemporaryDirectory(dir=_MEMORY) as scratch:
            # The earliest format has no "open for writing" flag, which would bar a killed writer's file.
            self._file = h5py.File(Path(scratch, path.name), "x", libver="earliest", rdcc_nbytes=0)
        self.descriptor: int = self._file.id.get_vfd_handle()
        self.count = 0
        self._chunk = layout.empty_rows(_CHUNK_ROWS)
        try:
            self._columns = {column: self._create(column, _CHUNK_ROWS) for column in layout.columns}
            self._images = {column: self._create(column, 1) for column in layout.images}
            self._file.update(layout.constants)
            self._file.attrs.update(attributes)
            self._file.attrs[RESERVE_ATTRIBUTE] = np.zeros(8192, np.uint8)
            self._file.flush()
            self._move_to(path)
        except BaseException:
            self.abandon()
            raise

    def append(self, row: Rows, images: Sequence[Image]) -> None:
        """Add one sample. The images must be C-contiguous and of the layout's shape."""
        for (column, dataset), image in zip(self._images.items(), images, strict=True):
            if self.count % COMMIT_ROWS == 0:
                dataset.set_extent((self.count + COMMIT_ROWS, *column.shape))
            dataset.write_direct_chunk((self.count, *[0] * len(column.shape)), image)
        self._chunk[self.count % _CHUNK_ROWS] = row
        self.count += 1
        if self.count % COMMIT_ROWS == 0:
            self._write_columns()
            self._file.flush()
            os.fdatasync(self.descriptor)
            # Left in the page cache, an episode's gigabytes would push out everything else.
            os.posix_fadvise(self.descriptor, 0, 0, os.POSIX_FADV_DONTNEED)

    def close(self, count: int, attributes: Mapping[str, Any]) -> None:
        """Keep the first `count` samples, and return once they are on the disk."""
        if self.count % COMMIT_ROWS:
            self._write_columns()
        for column, dataset in (self._images | self._columns).items():
            dataset.set_extent((min(count, self.count), *column.shape))
        del self._file.attrs[RESERVE_ATTRIBUTE]
        self._file.attrs.update(attributes)
        if COUNT_ATTRIBUTE in self._file.attrs:
            self._file.attrs.modify(COUNT_ATTRIBUTE, min(count, self.count))
        self._file.flush()
        # HDF5 writes once more as it closes, so the sync goes through a descriptor that outlives it.
        with os.fdopen(os.dup(self.descriptor), "rb", buffering=0) as duplicate:
            self._file.close()
            os.fsync(duplicate)

    def abandon(self) -> None:
        """Close without writing, leaving the file as it was at the last sync.

        A close that fails half-way, as on a full disk, ruins the file and crashes some versions of
        h5py. So HDF5 is given a scratch file in memory to do its closing on.
        """
        if self._file:
            with tempfile.TemporaryFile(dir=_MEMORY) as scratch:
                os.dup2(scratch.fileno(), self.descriptor, inheritable=False)
            self._file.close()

    def _move_to(self, path: Path) -> None:
        content = os.pread(self.descriptor, os.fstat(self.descriptor).st_size, 0)
        with path.open("x+b") as file:
            try:
                file.write(content)
                file.flush()
            except OSError:
                path.unlink()
                raise
            with contextlib.suppress(OSError):  # HDF5's own lock, on the disks that have locks
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.dup2(file.fileno(), self.descriptor, inheritable=False)

    def _create(self, column: Column, chunk_rows: int) -> Any:
        shape = column.shape
        return self._file.create_dataset(
            column.path, (0, *shape), column.dtype, maxshape=(None, *shape), chunks=(chunk_rows, *shape)
        ).id

    def _write_columns(self) -> None:
        start = (self.count - 1) // _CHUNK_ROWS * _CHUNK_ROWS
        for column, dataset in self._columns.items():
            dataset.set_extent((self.count, *column.shape))
            dataset.write_direct_chunk(
                (start, *[0] * len(column.shape)), np.ascontiguousarray(self._chunk[column.path])
            )
