"""A verified JPEG copy of one episode, in ALOHA's convention."""

import hashlib
import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from act_dataset.finding import DataError
from act_dataset.layouts.table import Image
from act_dataset.reader import Episode, open_episode
from act_dataset.selection.content import require_whole_images
from act_dataset.storage import jpeg
from act_dataset.storage.disk import free_bytes, require_room

MIN_PSNR_DB = 25.0
LENGTHS = "compress_len"
_SPARE_BYTES = 64 * 2**20
_BLOCK_BYTES = 2**22


def write_copy(source: Episode, path: Path, quality: int) -> float | None:
    """Write `path` and verify it. Returns the worst frame's PSNR in dB, or None if the source was JPEG already."""
    if not source.count:
        raise DataError("too_short", "0 samples")
    require_whole_images(source)
    worst_db = None
    if any(frames.compressed for frames in source.frames.values()):
        # Encoding again would only lose more.
        digests = {camera: _stored_digest(source, camera, decode=True) for camera in source.cameras}
        shutil.copyfile(source.path, path)
    else:
        digests, worst_db = _write(source, path, quality)
    with path.open("rb") as written:
        os.fsync(written)
        if hasattr(os, "posix_fadvise"):  # so that the verification reads the disk, not the cache
            os.posix_fadvise(written.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with open_episode(path) as copy:
        if not is_copy(copy, source) or any(_stored_digest(copy, name) != digests[name] for name in digests):
            raise DataError("write_failed", "the copy does not read back as it was written; check the disk")
    return worst_db


def is_copy(copy: Episode, source: Episode) -> bool:
    """Whether `copy` holds JPEG frames of the source's sizes, and everything else bit for bit."""
    if copy.cameras != source.cameras or not any(frames.compressed for frames in copy.frames.values()):
        return False
    return (
        all(copy.image_size(camera) == source.image_size(camera) for camera in source.cameras)
        and all(
            str(copy.attributes.get(name)) == str(source.attributes[name])
            for name in source.attributes.keys() - {"compress"}
        )
        and all(_same(item, copy.file.get(item.name)) for item in _others(source) if isinstance(item, h5py.Dataset))
    )


def _write(source: Episode, path: Path, quality: int) -> tuple[dict[str, bytes], float]:
    # Rows are padded to the longest frame, which is known only at the end. Until then they wait on disk.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        lengths = np.zeros((len(source.cameras), source.count), np.int64)
        worst_db = min(
            _spool(source, name, quality, spool, row) for name, row in zip(source.cameras, lengths, strict=True)
        )
        spool.seek(0)
        # HDF5 does not survive a disk that fills as it closes a file.
        others = sum(item.id.get_storage_size() for item in _others(source) if isinstance(item, h5py.Dataset))
        needed = int(lengths.max(axis=1).sum()) * source.count + others + _SPARE_BYTES
        require_room(path.parent, free_bytes(path.parent), needed)
        with h5py.File(path, "w", rdcc_nbytes=0) as file:
            _copy_attributes(source.file, file)
            file.attrs["compress"] = True
            for item in _others(source):
                if isinstance(item, h5py.Group):
                    _copy_attributes(item, file.require_group(item.name))
                elif item.name != f"/{LENGTHS}":
                    file.copy(item, item.name)
            file[LENGTHS] = lengths.astype(np.float32)
            digests = {}
            for (camera, image_path), row in zip(source.layout.images.items(), lengths, strict=True):
                width, digest = int(row.max()), hashlib.sha256()
                # With a checksum on each frame, later damage is an error and not a wrong picture.
                dataset = file.create_dataset(
                    image_path, (source.count, width), "u1", chunks=(1, width), fletcher32=True
                )
                _copy_attributes(source.file[image_path], dataset)
                for index, length in enumerate(row):
                    padded = spool.read(length).ljust(width, b"\0")
                    dataset[index] = np.frombuffer(padded, np.uint8)
                    digest.update(padded)
                digests[camera] = digest.digest()
    return digests, worst_db


def _spool(source: Episode, camera: str, quality: int, spool: IO[bytes], lengths: Any) -> float:
    """Encode a camera's frames, and compare each, decoded as the reader will, with its original."""
    worst_db, bgr = math.inf, source.color_order == "BGR"
    for index in range(source.count):
        original = source.image(camera, index)
        data = jpeg.encode(original, quality, reverse=bgr)
        psnr_db = _psnr_db(original, jpeg.decode(data, source.image_size(camera), reverse=bgr))
        if psnr_db < MIN_PSNR_DB:
            detail = f"{camera} frame {index} would have a PSNR of {psnr_db:.1f} dB, need {MIN_PSNR_DB:g}"
            raise DataError("too_lossy", f"{detail}; raise --quality")
        worst_db, lengths[index] = min(worst_db, psnr_db), spool.write(data)
    return worst_db


def _psnr_db(original: Image, decoded: Image) -> float:
    # Every third row meets each position in JPEG's blocks of eight.
    error = np.subtract(original[::3], decoded[::3], dtype=np.float32)
    return 10 * math.log10(255**2 / max(float(np.square(error, out=error).mean()), 1e-5))


def _stored_digest(episode: Episode, camera: str, *, decode: bool = False) -> bytes:
    digest = hashlib.sha256()
    for index in range(episode.count):
        if decode:
            episode.image(camera, index)
        digest.update(episode.frames[camera].stored(index).data)
    return digest.digest()


def _others(episode: Episode) -> Iterator[Any]:
    """Every group and dataset but the cameras' images, parents first."""
    names: list[str] = []
    episode.file.visit(names.append)
    return (episode.file[name] for name in names if name not in episode.layout.images.values())


def _copy_attributes(source: Any, target: Any) -> None:
    for name, value in source.attrs.items():
        target.attrs[name] = value


def _same(original: h5py.Dataset, copy: Any) -> bool:
    if not isinstance(copy, h5py.Dataset) or (copy.shape, copy.dtype) != (original.shape, original.dtype):
        return False
    blocks: list[Any] = [()]
    if original.shape:
        rows = max(_BLOCK_BYTES * len(original) // max(original.nbytes, 1), 1)
        blocks = [slice(start, start + rows) for start in range(0, len(original), rows)]
    return all(np.array_equal(original[block], copy[block], equal_nan=original.dtype.kind == "f") for block in blocks)
