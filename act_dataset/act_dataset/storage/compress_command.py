"""`act-data compress`: where each copy goes, what is there already, and the marks that go with it."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from act_dataset.finding import DataError, Finding
from act_dataset.reader import open_episode
from act_dataset.selection.mark_index import mark_of
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark, MarkFile, mark_path, read_mark_file, write_mark_file
from act_dataset.selection.options import EVERY_KIND
from act_dataset.selection.rule import Choice
from act_dataset.selection.select import select
from act_dataset.storage.compress import is_copy, write_copy
from act_dataset.storage.disk import rename_new
from act_dataset.storage.names import REJECTED_FOLDER
from act_dataset.storage.salvage import HDF5_ERRORS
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


@dataclass(frozen=True)
class Copy:
    source: Choice
    target: Path


def plan(paths: Sequence[Path], out: Path) -> tuple[list[Copy], list[str]]:
    """The copies to make, and lines on what is left out.

    The copies may replace the originals, so every saved or accepted episode gets one, whether or not it trains.
    One folder is mirrored in `out`; several go there under their own names.
    """
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110, as Path.exists raises on a folder that is closed to us
            raise DataError("unreadable", f"{path}: no such file or folder")
    selection = select(paths, EVERY_KIND)
    selection.require_no_problem()
    copies: dict[Path, Copy] = {}
    rest = []
    real_out = Path(os.path.realpath(out))
    for choice in selection.choices:
        path, given = choice.path, choice.file.given
        if choice.partial or (choice.rejected and not choice.file.named) or (choice.copy_of and choice.left_out):
            rest.append(choice)
            continue
        real = Path(os.path.realpath(given))
        inside = (
            Path(path.name) if path == given else Path(real.name if len(paths) > 1 else "", path.relative_to(given))
        )
        if choice.file.in_rejected and inside.parent.name != REJECTED_FOLDER:
            inside = inside.parent / REJECTED_FOLDER / inside.name
        real_target = real_out / inside
        if real_target == real or not selection.folders.isdisjoint(real_target.parents):
            raise DataError("bad_out", f"copies in {out} would be among the originals in {given}; choose another")
        if (other := copies.setdefault(inside, Copy(choice, out / inside)).source.path) != path:
            raise DataError("bad_out", f"{other} and {path} would both be {out / inside}; compress them apart")
    if not copies:
        raise DataError("no_episodes", f"{paths[0]}: no saved or accepted episode here")
    return list(copies.values()), list(selection.remarks(rest))


def compress_all(copies: Sequence[Copy], out: Path, quality: int, jobs: int) -> Iterator[Outcome]:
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


def _compress(copy: Copy, quality: int) -> Outcome:
    source, mark, target = copy.source.path, copy.source.mark, copy.target
    if copy.source.bad_mark:  # the copy would look unmarked
        return Outcome(source, copy.source.bad_mark)
    try:
        worst_db = None
        if written := not os.path.lexists(target):
            worst_db = _publish(source, mark, target, quality)
        else:
            _require_copy(source, target)
        _carry_mark(mark, target)
        return Outcome(source, None, written, source.stat().st_size, target.stat().st_size, worst_db)
    except DataError as error:
        return Outcome(source, error.finding)
    except HDF5_ERRORS as error:
        return Outcome(source, Finding("write_failed", f"{target}: {' '.join(str(error).split())}"))


def _publish(source: Path, mark: Mark, target: Path, quality: int) -> float | None:
    """Only a verified copy gets its name, so a run can be stopped at any moment."""
    unfinished = target.with_name(f".{target.name}.unfinished")
    with open_episode(source) as episode:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            unfinished.unlink(missing_ok=True)
            worst_db = write_copy(episode, unfinished, quality)
            # The mark goes first, so that an excluded episode is never there without it.
            if mark != Mark() and mark_of(target, identity=episode.motion_digest) == Mark():
                write_mark(target, mark, content=unfinished)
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
            cause = "is not a compressed copy of this episode"
        except DataError as error:
            cause = f"cannot be read: {error}"
    raise DataError("exists", f"{target} {cause}; it is left as it is, so move it or choose another --out")


def _carry_mark(source_mark: Mark, target: Path) -> None:
    """Bring over a mark that has changed since the last run, though never over one made on the copy."""
    record = mark_path(target.with_name(f".{target.name}"))  # the mark that was last carried over
    last = read_mark_file(record)
    carried = last.mark if last else Mark()
    if source_mark == carried:
        return
    if mark_of(target) not in (carried, source_mark):
        raise DataError("marks_differ", f"it and its copy {target} have been marked differently; mark them alike")
    write_mark(target, source_mark)
    write_mark_file(MarkFile(record, source_mark, None))
