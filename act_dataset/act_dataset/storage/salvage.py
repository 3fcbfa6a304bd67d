"""Making a consistent rejected episode of a file that its writer did not finish."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from act_dataset.finding import Finding
from act_dataset.storage.names import COUNT_ATTRIBUTE, RESERVE_ATTRIBUTE

HDF5_ERRORS = (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError)
"""What h5py raises on a damaged file."""

_SUPERBLOCK_START = b"\x89HDF\r\n\x1a\n\x00"  # the signature and version 0
_END_OF_FILE_OFFSET = 40
_INTERRUPTIONS = ("interrupted", "crash_recovered")


@contextmanager
def open_hdf5(path: Path, mode: str = "r") -> Iterator[h5py.File]:
    """Through a Python file, whose every system call releases the GIL. Many of HDF5's own do not."""
    with path.open(mode + "b") as stream, h5py.File(stream, mode) as file:
        yield file


def rejected_attributes(finding: Finding) -> dict[str, Any]:
    return {
        "episode_status": "rejected",
        "reject_reason": finding.reason,
        "reject_detail": finding.detail,
        "interrupted": finding.reason in _INTERRUPTIONS,
    }


def salvage(path: Path, finding: Finding) -> str | None:
    """Cut every dataset to the same length and mark the file rejected.

    Returns the reason that the file now carries: its own, if it had one. None if it is unreadable.
    """
    try:
        # A tail that nothing refers to stays hidden: on a full disk it is the room for the attributes.
        if not _reads_to_its_end(path):
            _reveal_tail(path)
        with open_hdf5(path) as file:
            count = _whole_samples(_growing_datasets(file))
            reason = file.attrs.get("reject_reason")
        with open_hdf5(path, "r+") as file:
            for dataset in _growing_datasets(file):
                dataset.resize(count, axis=0)
            file.attrs.pop(RESERVE_ATTRIBUTE, None)
            if COUNT_ATTRIBUTE in file.attrs:
                file.attrs.modify(COUNT_ATTRIBUTE, count)
            if not (isinstance(reason, str) and re.fullmatch("[a-z_]{1,60}", reason)):
                file.attrs.update(rejected_attributes(finding))
                reason = finding.reason
        with path.open("rb") as written:
            os.fsync(written)
    except HDF5_ERRORS:
        return None
    return reason


def _reads_to_its_end(path: Path) -> bool:
    try:
        with open_hdf5(path) as file:
            return all(_whole_samples([dataset]) == len(dataset) for dataset in _growing_datasets(file))
    except HDF5_ERRORS:
        return False


def _reveal_tail(path: Path) -> None:
    """A writer killed inside a flush leaves an index that points past the stated end of the file."""
    with path.open("r+b") as file:
        header = file.read(_END_OF_FILE_OFFSET + 8)
        size = file.seek(0, os.SEEK_END)
        stated_size = int.from_bytes(header[_END_OF_FILE_OFFSET:], "little")
        if header.startswith(_SUPERBLOCK_START) and len(header) <= stated_size < size:
            file.seek(_END_OF_FILE_OFFSET)
            file.write(size.to_bytes(8, "little"))


def _growing_datasets(file: h5py.File) -> list[h5py.Dataset]:
    items: list[Any] = []
    file.visititems(lambda _name, item: items.append(item))
    return [item for item in items if isinstance(item, h5py.Dataset) and item.maxshape[:1] == (None,)]


def _whole_samples(datasets: list[h5py.Dataset]) -> int:
    """How many samples every dataset really holds. A length can reach the disk before its chunks' index."""
    count = min((len(dataset) for dataset in datasets), default=0)
    for dataset in datasets:
        count = min(count, dataset.id.get_num_chunks() * dataset.chunks[0])
        while count and not _holds_sample(dataset, count - 1):
            count -= 1
    return count


def _holds_sample(dataset: h5py.Dataset, index: int) -> bool:
    # An ordinary read would answer a missing chunk with zeros.
    try:
        dataset.id.read_direct_chunk((index - index % dataset.chunks[0], *[0] * (dataset.ndim - 1)))
    except HDF5_ERRORS:
        return False
    return True
