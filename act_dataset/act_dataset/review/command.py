"""Finding the tasks, and writing a page for each."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from act_dataset.finding import DataError, Finding
from act_dataset.quality.check import check_files
from act_dataset.review.episode import Checked
from act_dataset.review.task import Task, read_task
from act_dataset.review.templates import inline, template
from act_dataset.selection.files import task_of
from act_dataset.selection.options import DEMONSTRATIONS, Wanted
from act_dataset.workers import core_count

_SIGNATURE = '<meta name="generator" content="act-data report">'


def write_reports(paths: Sequence[Path], out: Path, wanted: Wanted = DEMONSTRATIONS) -> Iterator[tuple[Path, Task]]:
    """Yields each page once it is written. `out` is a folder or, for one task, an .html file."""
    try:
        tasks, strays = _files_by_task(paths, wanted)
        pages = _page_paths(list(tasks), out)
        for page in pages:
            _require_replaceable(page)
        for page, (folder, files) in zip(pages, tasks.items(), strict=True):
            # One that lies in no task's folder is shown on every page.
            own = [(path, each) for path, each in strays if task_of(path) == folder or task_of(path) not in tasks]
            yield page, _write_page(page, folder, files, own)
    except OSError as error:
        raise DataError("report_failed", f"{error.filename or out}: {error.strerror}; check PATH and --out") from None


def _files_by_task(
    paths: Iterable[Path], wanted: Wanted
) -> tuple[dict[Path, list[Checked]], list[tuple[Path, Finding]]]:
    """A task is a folder of episodes, with its rejected/. Also returns the stray marks and links."""
    given = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    selection, verdicts = check_files(given, wanted, jobs=core_count())
    for path in given:
        if not path.exists():
            raise DataError("no_episodes", f"{path} is no file, nor a folder that holds an .hdf5 file; check the path")
    for path, problem in selection.problems:
        if problem.reason != "bad_mark":
            raise DataError(problem.reason, f"{path}: {problem.detail}")
    tasks: dict[Path, list[Checked]] = {}
    for choice, verdict in zip(selection.choices, verdicts, strict=True):
        tasks.setdefault(task_of(choice.path), []).append((choice, verdict))
    return tasks, [*selection.problems, *selection.notes]


def _page_paths(folders: Sequence[Path], out: Path) -> list[Path]:
    if out.suffix.lower() in (".html", ".htm") and not out.is_dir():
        if len(folders) > 1:
            raise DataError("report_failed", f"{len(folders)} tasks need a page each; give --out a folder, not {out}")
        return [out]
    # Tasks of one name are told apart by the folders above them. The disk may ignore case.
    uses = Counter(folder.name.casefold() for folder in folders)
    root = os.path.commonpath([folder.parent for folder in folders])
    pages: dict[str, Path] = {}
    for folder in folders:
        name = "-".join(folder.relative_to(root).parts) if uses[folder.name.casefold()] > 1 else folder.name
        name = os.fsdecode(os.fsencode(name)[-200:])
        while name.casefold() in pages:
            name += "+"
        pages[name.casefold()] = out / f"{name}.report.html"
    return list(pages.values())


def _require_replaceable(page: Path) -> None:
    if page.exists():
        with page.open("rb") as file:
            start = file.read(512)
        if start and _SIGNATURE.encode() not in start:
            raise DataError("file_conflict", f"{page} exists and is not a report; move it or give another --out")


def _write_page(page: Path, folder: Path, files: Sequence[Checked], strays: Sequence[tuple[Path, Finding]]) -> Task:
    page.parent.mkdir(parents=True, exist_ok=True)
    unfinished = page.with_name(f".report.{os.getpid()}")
    try:
        # The order of the episodes is known only when all are read. Until then their pictures wait on disk.
        with unfinished.open("w", encoding="utf-8") as output, tempfile.TemporaryFile(dir=page.parent) as spool:
            task = read_task(folder, files, strays, spool, core_count())
            output.writelines(
                template("page.html").generate(
                    task=task,
                    pictures=lambda episode: os.pread(
                        spool.fileno(), episode.pictures_bytes, episode.pictures_at
                    ).decode(),
                    made=datetime.now(),
                    signature=_SIGNATURE,
                    style=inline("page.css"),
                    script=inline("page.js"),
                )
            )
        unfinished.replace(page)
    finally:
        unfinished.unlink(missing_ok=True)
    return task
