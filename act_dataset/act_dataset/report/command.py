"""Finding the tasks, and writing a page for each."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from act_dataset.finding import DataError
from act_dataset.marks import is_rejected
from act_dataset.names import episode_files, rejected_files
from act_dataset.report.task import Task, read_task
from act_dataset.report.templates import inline, template
from act_dataset.workers import core_count

_SIGNATURE = '<meta name="generator" content="act-data report">'


def write_reports(paths: Sequence[Path], out: Path) -> Iterator[tuple[Path, Task]]:
    """Yields each page once it is written. `out` is a folder or, for one task, an .html file."""
    try:
        tasks = _files_by_task(paths)
        pages = _page_paths(list(tasks), out)
        for page in pages:
            _require_replaceable(page)
        for page, (folder, files) in zip(pages, tasks.items(), strict=True):
            yield page, _write_page(page, folder, files)
    except OSError as error:
        raise DataError("report_failed", f"{error.filename or out}: {error.strerror}; check PATH and --out") from None


def _files_by_task(paths: Iterable[Path]) -> dict[Path, list[Path]]:
    """A task is a folder of takes, with its rejected/."""
    tasks: dict[Path, dict[Path, None]] = {}
    for given in paths:
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        files = [*episode_files(path), *rejected_files(path)] if path.is_dir() else [path]
        if not files or not path.exists():
            raise DataError("no_episodes", f"{given} is no file, nor a folder that holds an .hdf5 file; check the path")
        for file in files:
            tasks.setdefault(file.parents[is_rejected(file)], {})[file] = None
    return {folder: list(files) for folder, files in tasks.items()}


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


def _write_page(page: Path, folder: Path, files: Sequence[Path]) -> Task:
    page.parent.mkdir(parents=True, exist_ok=True)
    unfinished = page.with_name(f".report.{os.getpid()}")
    try:
        # The order of the takes is known only when all are read. Until then their pictures wait on disk.
        with unfinished.open("w", encoding="utf-8") as output, tempfile.TemporaryFile(dir=page.parent) as spool:
            task = read_task(folder, files, spool, core_count())
            output.writelines(
                template("page.html").generate(
                    task=task,
                    pictures=lambda take: os.pread(spool.fileno(), take.pictures_bytes, take.pictures_at).decode(),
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
