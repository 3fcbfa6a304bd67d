"""`act-data check`: find the episodes, check them, and say so as a table or as JSON."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from act_dataset.finding import Finding
from act_dataset.quality.camera_delay import Estimate
from act_dataset.quality.check import Verdict, check_files
from act_dataset.quality.check_dataset import DatasetVerdict, check_dataset
from act_dataset.quality.delays import Delays, DelaySummary
from act_dataset.selection.files import task_of
from act_dataset.selection.options import Wanted

_ONLY_REJECTED = Finding("no_episodes", "no .hdf5 file here, outside rejected/ and evaluations/")


@dataclass(frozen=True)
class Results:
    datasets: Mapping[Path, DatasetVerdict]
    """By folder."""
    notes: Sequence[tuple[Path, Finding]]
    """What has no row: each rejected/, orphan marks and broken links."""


def check_paths(
    paths: Iterable[Path], wanted: Wanted, *, deep: bool = False, limits: Mapping[str, Any] | None = None, jobs: int = 1
) -> Results:
    """Each folder is a dataset of its own. Finding nothing to check is a failure, not a pass."""
    selection, verdicts = check_files(paths, wanted, deep=deep, limits=limits, jobs=jobs)
    folders = {path: [Verdict(path, (finding,))] for path, finding in selection.problems}
    listed = {choice.file.given for choice in selection.choices if not choice.set_aside}
    for choice, verdict in zip(selection.choices, verdicts, strict=True):
        if not choice.set_aside:
            folders.setdefault(task_of(choice.path), []).append(verdict)
        elif (given := choice.file.given) not in listed:
            folders.setdefault(given, [Verdict(given, (_ONLY_REJECTED,))])
    datasets = {folder: check_dataset(of_folder) for folder, of_folder in folders.items()}
    return Results(datasets, [*selection.set_aside(), *selection.notes])


def tally(results: Results) -> dict[str, int]:
    counts = Counter(verdict.status for dataset in results.datasets.values() for verdict in dataset.verdicts)
    passed = counts["ok"] + counts["warn"]
    return {"passed": passed, "failed": counts["fail"], "warned": counts["warn"], "skipped": counts["skip"]}


def table(results: Results) -> Iterator[str]:
    for folder, dataset in results.datasets.items():
        names = [str(verdict.path.relative_to(folder)) for verdict in dataset.verdicts]
        width = max(map(len, ["episode", *names]))
        yield str(folder)
        yield f"      {'episode':{width}}  samples  seconds     Hz  dropped  grade      max gap  idle"
        for name, verdict in zip(names, dataset.verdicts, strict=True):
            yield f"{'FAIL' if verdict.status == 'fail' else verdict.status:6}{name:{width}}{_cells(verdict)}".rstrip()
            remarks = [f"left out: {verdict.left_out}"] if verdict.left_out else []
            remarks += [str(each) for each in verdict.findings if each != verdict.left_out]
            remarks += [*(f"warning: {each}" for each in verdict.warnings), verdict.note]
            remarks += _delay_lines(verdict.delays) if verdict.delays else []
            yield from (f"        {remark}" for remark in remarks if remark)
        yield from (f"warn  all episodes: {each}" for each in dataset.warnings)
        if dataset.delays:
            yield from (f"note  {line}" for line in _delay_summary_lines(dataset.delays))
        yield ""
    yield from (f"note  {path}: {note}" for path, note in results.notes)
    counts = tally(results)
    warned = f" ({counts['warned']} with warnings)" if counts["warned"] else ""
    skipped = f", {counts['skipped']} left out" if counts["skipped"] else ""
    yield f"{counts['passed']} passed{warned}, {counts['failed']} failed{skipped}"


def as_json(results: Results) -> dict[str, Any]:
    return {
        **tally(results),
        "notes": [{"path": str(path), **vars(note)} for path, note in results.notes],
        "datasets": [
            {
                "folder": str(folder),
                "warnings": [vars(each) for each in dataset.warnings],
                "delays": dataclasses.asdict(dataset.delays) if dataset.delays else None,
                "takes": [_verdict_as_json(verdict) for verdict in dataset.verdicts],
            }
            for folder, dataset in results.datasets.items()
        ],
    }


def _verdict_as_json(verdict: Verdict) -> dict[str, Any]:
    values: dict[str, Any] = dataclasses.asdict(verdict) | {"path": str(verdict.path), "status": verdict.status}
    if verdict.figures:
        values["figures"] |= {"robot": verdict.figures.robot.name, "grade": verdict.figures.grade}
    return values


def _cells(verdict: Verdict) -> str:
    if not (figures := verdict.figures):
        return ""
    timing = f"{'-':>7}{'-':>9}  {'-':9}{'-':>9}"
    if figures.grade:
        timing = f"{figures.measured_fps:7.1f}{figures.drop_rate:9.1%}  {figures.grade:9}{figures.max_gap_ms:6.0f} ms"
    return f"{figures.count:9}{figures.duration_s:9.1f}{timing}{figures.idle_ratio:6.0%}"


def _delay_lines(delays: Delays) -> Iterator[str]:
    yield f"arm lag {_in_words(delays.arm_lag)}"
    for name, delay in delays.cameras.items():
        stamped = "" if delay.stamped_ms is None else f"; {delay.stamped_ms:.0f} ms by its exposure times"
        yield f"{name} delay {_in_words(delay)}{stamped}"


def _delay_summary_lines(summary: DelaySummary) -> Iterator[str]:
    spreads = {"arm lag": summary.arm_lag} | {f"{name} delay": each for name, each in summary.cameras.items()}
    for name, each in spreads.items():
        if each.median_ms is None:
            yield f"{name} unknown in every episode"
        else:
            yield (
                f"{name} {each.median_ms:.0f} ms, the median of {each.episodes} of {summary.episodes} episodes "
                f"({each.min_ms:.0f} to {each.max_ms:.0f})"
            )
    if summary.action_shift_ms:
        yield f"to train on the states that the arm reached, export with --action-shift-ms {summary.action_shift_ms}"


def _in_words(estimate: Estimate) -> str:
    if estimate.ms is None:
        return f"unknown ({estimate.unknown})"
    error = "" if estimate.error_ms is None else f" +/- {max(estimate.error_ms, 1):.0f}"
    return f"{round(estimate.ms)}{error} ms"
