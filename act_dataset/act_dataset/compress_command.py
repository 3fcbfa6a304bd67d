"""`act-data compress`: where each copy goes, what is there already, and the marks that go with it."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from act_dataset.check_command import takes_under
from act_dataset.compress import is_copy, write_copy
from act_dataset.disk import rename_new
from act_dataset.finding import DataError, Finding
from act_dataset.marks import is_rejected, mark_of, mark_path, write_mark
from act_dataset.names import REJECTED_FOLDER
from act_dataset.reader import open_episode
from act_dataset.salvage import HDF5_ERRORS
from act_dataset.selection.marks import Mark, MarkFile, read_mark_file, write_mark_file
from act_dataset.workers import in_parallel


@dataclass(frozen=True)
class Outcome:
    source: Path
    finding: Finding | None = None
    written: bool = False
    """False if the copy was there already."""
    source_bytes: int = 0
    copy_bytes: int = 0
    worst_psnr_db: float | None = None

    def __str__(self) -> str:
        if self.finding:
            return f"FAIL  {self.source}: {self.finding}"
        sizes = f"{self.source_bytes / 1e6:.1f} MB to {self.copy_bytes / 1e6:.1f} MB"
        worst = f", worst frame {self.worst_psnr_db:.1f} dB" if self.worst_psnr_db else ""
        return f"ok    {self.source}: {sizes}{worst}" if self.written else f"ok    {self.source}: copied before"


def plan(paths: Sequence[Path], out: Path) -> list[tuple[Path, Path]]:
    """Each take with its copy's path. One folder is mirrored in `out`; several go there under their own names."""
    sources: dict[Path, Path] = {}
    real_out = Path(os.path.realpath(out))
    for path in paths:
        real = Path(os.path.realpath(path))
        if not os.path.exists(path):  # noqa: PTH110, as Path.exists raises on a folder that is closed to us
            raise DataError("unreadable", f"{path}: no such file or folder")
        try:
            takes = takes_under(path)
        except DataError as error:
            raise DataError(error.finding.reason, f"{path}: {error}") from None
        for take in takes:
            if take != path:
                inside = Path(real.name if len(paths) > 1 else "") / take.relative_to(path)
            else:
                inside = Path(take.name)
            if is_rejected(take) and inside.parent.name != REJECTED_FOLDER:
                inside = inside.parent / REJECTED_FOLDER / inside.name
            if (real_out / inside).parent.is_relative_to(real) or real_out / inside == real:
                raise DataError("bad_out", f"copies in {out} would be among the originals in {path}; choose another")
            if (other := sources.setdefault(out / inside, take)).resolve() != take.resolve():
                raise DataError("bad_out", f"{other} and {take} would both be {out / inside}; compress them apart")
    return [(source, target) for target, source in sources.items()]


def compress_all(copies: Sequence[tuple[Path, Path]], out: Path, quality: int, jobs: int) -> Iterator[Outcome]:
    with _locked(out):
        yield from in_parallel(partial(_compress, quality=quality), copies, jobs)


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = (out / ".compress.lock").open("a")
    except OSError as error:
        raise DataError("write_failed", f"{out} cannot be written ({error.strerror}); choose another") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DataError("busy", f"another compress is writing to {out}; wait for it") from None
        yield


def _compress(copy: tuple[Path, Path], quality: int) -> Outcome:
    source, target = copy
    try:
        mark_of(source)  # A damaged mark stops the copy, which would otherwise pass for unmarked.
        worst_db = None
        if written := not os.path.lexists(target):
            worst_db = _publish(source, target, quality)
        else:
            _require_copy(source, target)
        _carry_mark(source, target)
        return Outcome(source, None, written, source.stat().st_size, target.stat().st_size, worst_db)
    except DataError as error:
        return Outcome(source, error.finding)
    except HDF5_ERRORS as error:
        return Outcome(source, Finding("write_failed", f"{target}: {' '.join(str(error).split())}"))


def _publish(source: Path, target: Path, quality: int) -> float | None:
    """Only a proven copy gets its name, so a run can be stopped at any moment."""
    unfinished = target.with_name(f".{target.name}.unfinished")
    with open_episode(source) as episode:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            unfinished.unlink(missing_ok=True)
            worst_db = write_copy(episode, unfinished, quality)
            # The mark goes first, so that an excluded take is never there without it.
            if mark_path(source).exists() and not mark_path(target).exists():
                shutil.copyfile(mark_path(source), mark_path(target))
            rename_new(unfinished, target)
        finally:
            unfinished.unlink(missing_ok=True)
    return worst_db


def _require_copy(source: Path, target: Path) -> None:
    with open_episode(source) as episode:
        try:
            with open_episode(target) as existing:
                if is_copy(existing, episode):
                    return
            cause = "is not a compressed copy of this take"
        except DataError as error:
            cause = f"cannot be read: {error}"
    raise DataError("exists", f"{target} {cause}; it is left as it is, so move it or choose another --out")


def _carry_mark(source: Path, target: Path) -> None:
    """Bring over a mark that has changed since the last run, though never over one made on the copy."""
    record = mark_path(target.with_name(f".{target.name}"))  # the mark that was last carried over
    last = read_mark_file(record)
    theirs, ours, carried = mark_of(source), mark_of(target), last.mark if last else Mark()
    if theirs == carried:
        return
    if ours not in (carried, theirs):
        raise DataError("marks_differ", f"it and its copy {target} have been marked differently; mark them alike")
    write_mark(target, theirs)
    write_mark_file(MarkFile(record, theirs, None))
