"""What the store needs of a disk: room, durable renames, and knowing when it is not mounted."""

import contextlib
import ctypes
import errno
import hashlib
import os
from pathlib import Path

from act_dataset.finding import DataError

GIB = 2**30
_AT_FDCWD = -100
_RENAME_NOREPLACE = 1


def free_bytes(place: Path | int) -> int:
    status = os.statvfs(place)
    return status.f_bavail * status.f_frsize


def require_room(place: Path, free: int, needed: int) -> None:
    if free < needed:
        free_gib = free * 100 // GIB / 100
        raise DataError("disk_full", f"{place} has {free_gib:g} GiB free, need {needed / GIB:.3g}; make room")


def as_stored(path: Path) -> Path:
    """An existing path, in the case that its disk lists. Under FUSE, exFAT gives each spelling a lock of its own."""
    if path == path.parent:
        return path
    parent, name = as_stored(path.parent), path.name
    with contextlib.suppress(PermissionError):
        if name not in (names := os.listdir(parent)):  # noqa: PTH208
            name = next((listed for listed in names if listed.casefold() == name.casefold()), name)
    return parent / name


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def rename_new(source: Path, target: Path) -> None:
    """Rename atomically and durably; raise FileExistsError rather than replace. Needs no hard links."""
    code = _rename_without_replacing(source, target)
    if code in (errno.EINVAL, errno.ENOSYS):
        # NFS and most FUSE drivers lack the flag. The folder's lock keeps other recorders out of the gap.
        code = errno.EEXIST if os.path.lexists(target) else 0
        if not code:
            source.rename(target)
    if code:
        raise OSError(code, os.strerror(code), str(target))
    for folder in {target.parent, source.parent}:
        sync_folder(folder)


def _rename_without_replacing(source: Path, target: Path) -> int:
    """0, or an errno."""
    libc = ctypes.CDLL(None, use_errno=True)
    failed = libc.renameat2(_AT_FDCWD, bytes(source), _AT_FDCWD, bytes(target), _RENAME_NOREPLACE)
    return ctypes.get_errno() if failed else 0


def prepare_root(root: Path) -> None:
    """Make the data root if need be, though never on the bare mount point of a disk that held data."""
    require_mounted(root)
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError("storage_gone", f"data_root {root} cannot be made ({error.strerror}); choose another") from None
    if not os.access(root, os.W_OK | os.X_OK):
        raise DataError("write_failed", f"data_root {root} is not writable; fix its permissions or choose another")
    mount_point = next(folder for folder in _self_and_parents(root) if os.path.ismount(folder))
    if mount_point != mount_point.parent:
        # A read-only home must not stop recording; the disk is then known for this process's life only.
        with contextlib.suppress(OSError):
            note = _mount_note(mount_point)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(bytes(mount_point))


def require_mounted(root: Path) -> None:
    for folder in _self_and_parents(root):
        if os.path.isfile(note := _mount_note(folder)) and not os.path.ismount(folder):  # noqa: PTH113
            raise DataError(
                "storage_gone", f"the data disk is not mounted at {folder}; mount it, or if it is retired delete {note}"
            )


def _self_and_parents(path: Path) -> list[Path]:
    real = Path(os.path.realpath(path))
    return [real, *real.parents]


def _mount_note(mount_point: Path) -> Path:
    """The file that records a data disk's mount point. It is in the user's home, so unmounting does not hide it."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return state / "act/data_disks" / hashlib.sha256(bytes(mount_point)).hexdigest()[:16]
