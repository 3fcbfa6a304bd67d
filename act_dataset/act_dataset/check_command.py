"""`act-data check`: find the takes, check them, and say so as a table or as JSON."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from act_dataset.check import Verdict, check_file
from act_dataset.check_dataset import DatasetVerdict, check_dataset
from act_dataset.finding import DataError
from act_dataset.marks import is_rejected, mark_of
from act_dataset.names import episode_files, rejected_files
from act_dataset.workers import in_parallel

Results = Mapping[Path, DatasetVerdict]
"""By folder."""

# Starting a worker costs about as much as checking this many takes.
_BATCH = 50


def takes_under(path: Path) -> list[Path]:
    """The file itself, or a folder's saved and accepted takes. Finding none is an error, not a pass."""
    try:
        takes = [*episode_files(path), *filter(_accepted, rejected_files(path))] if path.is_dir() else [path]
    except OSError as error:
        raise DataError("unreadable", f"{error.filename}: {error.strerror}") from None
    if not takes:
        raise DataError("no_episodes", "no .hdf5 file here, outside rejected/ and evaluations/")
    return takes


def check_paths(
    paths: Iterable[Path], *, deep: bool = False, limits: Mapping[str, Any] | None = None, jobs: int = 1
) -> Results:
    """Each folder is a dataset of its own. A file that is named twice is checked once."""
    results: dict[Path, DatasetVerdict] = {}
    folders: dict[Path, list[Path]] = {}
    seen = set()
    for path in paths:
        try:
            for take in takes_under(path):
                if (real := os.path.realpath(take)) not in seen:
                    seen.add(real)
                    folders.setdefault(take.parents[is_rejected(take) and len(take.parents) > 1], []).append(take)
        except DataError as error:
            results[path] = check_dataset([Verdict(path, (error.finding,))])
    files = [take for takes in folders.values() for take in takes]
    checked = in_parallel(partial(check_file, deep=deep, limits=limits), files, jobs, 1 if deep else _BATCH)
    verdicts = iter(list(tqdm(checked, total=len(files), unit="take", delay=1, leave=False, disable=None)))
    for folder, takes in folders.items():
        earlier = results[folder].takes if folder in results else ()
        results[folder] = check_dataset([*earlier, *islice(verdicts, len(takes))])
    return results


def tally(results: Results) -> dict[str, int]:
    counts = Counter(take.status for dataset in results.values() for take in dataset.takes)
    passed = counts["ok"] + counts["warn"]
    return {"passed": passed, "failed": counts["fail"], "warned": counts["warn"], "skipped": counts["skip"]}


def table(results: Results) -> Iterator[str]:
    for folder, dataset in results.items():
        names = [str(take.path.relative_to(folder)) for take in dataset.takes]
        width = max(map(len, ["take", *names]))
        yield str(folder)
        yield f"      {'take':{width}}  samples  seconds     Hz  dropped  grade      max gap  idle"
        for name, take in zip(names, dataset.takes, strict=True):
            yield f"{'FAIL' if take.status == 'fail' else take.status:6}{name:{width}}{_cells(take)}".rstrip()
            remarks = [*map(str, take.findings), *(f"warning: {each}" for each in take.warnings), take.note]
            yield from (f"        {remark}" for remark in remarks if remark)
        yield from (f"warn  all takes: {each}" for each in dataset.warnings)
        yield ""
    counts = tally(results)
    warned = f" ({counts['warned']} with warnings)" if counts["warned"] else ""
    skipped = f", {counts['skipped']} left out by marks" if counts["skipped"] else ""
    yield f"{counts['passed']} passed{warned}, {counts['failed']} failed{skipped}"


def as_json(results: Results) -> dict[str, Any]:
    return {
        **tally(results),
        "datasets": [
            {
                "folder": str(folder),
                "warnings": [vars(each) for each in dataset.warnings],
                "takes": [_take_as_json(take) for take in dataset.takes],
            }
            for folder, dataset in results.items()
        ],
    }


def _take_as_json(take: Verdict) -> dict[str, Any]:
    values: dict[str, Any] = dataclasses.asdict(take) | {"path": str(take.path), "status": take.status}
    if take.figures:
        values["figures"]["grade"] = take.figures.grade
    return values


def _cells(take: Verdict) -> str:
    if not (figures := take.figures):
        return ""
    timing = f"{'-':>7}{'-':>9}  {'-':9}{'-':>9}"
    if figures.grade:
        timing = f"{figures.measured_fps:7.1f}{figures.drop_rate:9.1%}  {figures.grade:9}{figures.max_gap_ms:6.0f} ms"
    return f"{figures.count:9}{figures.duration_s:9.1f}{timing}{figures.idle_ratio:6.0%}"


def _accepted(path: Path) -> bool:
    try:
        return mark_of(path).accepted
    except DataError:
        return True  # so that the damaged mark is reported
