"""What shows only when a folder's takes are seen together."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from act_dataset.finding import Finding
from act_dataset.quality.check import Verdict
from act_dataset.quality.episode_figures import Figures, still_tolerances

MIN_TAKES_FOR_OUTLIERS = 5
OUTLIER_DEVIATIONS = 5.0
MAX_IDLE_RATIO = 0.3
MAX_TAKE_IDLE_RATIO = 0.5

Takes = Mapping[Path, Figures]
Remarks = Iterator[tuple[Path, Finding]]

# Takes that differ in one of these cannot be stacked into a batch.
_MUST_MATCH: tuple[tuple[str, Callable[[Figures], str]], ...] = (
    ("mixed_robots", lambda take: take.robot.name),
    ("mixed_robots", lambda take: ", ".join(take.robot.state_names)),
    (
        "mixed_cameras",
        lambda take: ", ".join(f"{name} {width}x{height}" for name, (height, width) in sorted(take.cameras.items())),
    ),
)
_SHOULD_MATCH: dict[str, Callable[[Figures], str]] = {
    "mixed_rates": lambda take: f"{take.fps:g} Hz",
    "mixed_sim_and_real": lambda take: "simulated" if take.simulated else "real",
    "mixed_serials": lambda take: f"cameras {', '.join(take.camera_serials) or 'unnamed'}",
}


@dataclass(frozen=True)
class DatasetVerdict:
    takes: tuple[Verdict, ...]
    """As given, each with what the comparison adds to its findings and warnings."""
    warnings: tuple[Finding, ...]
    """About the dataset as a whole."""
    outliers: Mapping[Path, tuple[Finding, ...]]
    """The takes that stand out from the rest, and how. These are among their warnings too."""


def check_dataset(verdicts: Iterable[Verdict]) -> DatasetVerdict:
    """Compare one task's takes. Those that fail or are excluded have no say in what is usual."""
    given = tuple(verdicts)
    takes = {each.path: each.figures for each in given if each.figures and each.status in ("ok", "warn")}
    failures, warnings, outliers = (defaultdict[Path, tuple[Finding, ...]](tuple) for _ in range(3))
    for reason, describe in _MUST_MATCH:
        for path, finding in list(_minority(takes, reason, describe)):
            failures[path] += (finding,)
            del takes[path]
    for path, finding in (*_outliers(takes), *_oddities(takes)):
        outliers[path] += (finding,)
    for reason, describe in _SHOULD_MATCH.items():
        for path, finding in _minority(takes, reason, describe):
            warnings[path] += (finding,)
    return DatasetVerdict(
        tuple(
            dataclasses.replace(
                each,
                findings=each.findings + failures[each.path],
                warnings=each.warnings + warnings[each.path] + outliers.get(each.path, ()),
            )
            for each in given
        ),
        tuple(_dataset_warnings(list(takes.values()))) if takes else (),
        dict(outliers),
    )


def _minority(takes: Takes, reason: str, describe: Callable[[Figures], str]) -> Remarks:
    kinds = {path: describe(take) for path, take in takes.items()}
    for usual, count in Counter(kinds.values()).most_common(1):
        for path, kind in kinds.items():
            if kind != usual:
                yield path, Finding(reason, f"{kind}; {count} of {len(kinds)} here: {usual}")


def _oddities(takes: Takes) -> Remarks:
    some_close = any(take.gripper_closes for take in takes.values())
    for path, take in takes.items():
        if some_close and not take.gripper_closes:
            yield path, Finding("gripper_never_closes", "it does in other takes")
        if take.idle_ratio > MAX_TAKE_IDLE_RATIO:
            yield path, Finding("mostly_idle", f"still for {take.idle_ratio:.0%} of {take.duration_s:.1f} s")


def _outliers(takes: Takes) -> Remarks:
    """By distance from the median, in robust standard deviations. A floor keeps very even takes from all alarming."""
    if len(takes) < MIN_TAKES_FOR_OUTLIERS:
        return
    paths, figures = list(takes), list(takes.values())
    robot = figures[0].robot
    still = still_tolerances(robot)
    durations, travels = [take.duration_s for take in figures], [take.travel for take in figures]
    measures = [
        ("duration", "s", durations, 0.1 * np.median(durations)),
        ("travel", robot.units[0], travels, max(0.1 * np.median(travels), 10 * still[0])),
    ]
    for dim in robot.arm_dims:
        starts = [take.start_state[dim] for take in figures]
        measures.append((f"starting {robot.state_names[dim]}", robot.units[dim], starts, 10 * still[dim]))
    for name, unit, values, floor in measures:
        median = np.median(values)
        distances = abs(np.array(values) - median)
        deviation = max(1.4826 * np.median(distances), floor)
        for index in np.flatnonzero(distances > OUTLIER_DEVIATIONS * deviation):
            yield paths[index], Finding("outlier", f"{name} {values[index]:.4g} {unit}, median {median:.4g}")


def _dataset_warnings(takes: list[Figures]) -> Iterator[Finding]:
    robot = takes[0].robot
    still = still_tolerances(robot)
    for side, ranges in (("state", [t.state_range for t in takes]), ("action", [t.action_range for t in takes])):
        spans = np.ptp(np.reshape(ranges, (-1, robot.width)), axis=0)
        if names := [robot.state_names[dim] for dim in robot.arm_dims if spans[dim] <= 2 * still[dim]]:
            yield Finding("near_constant", f"{side} {', '.join(names)}; normalising would magnify noise")
    if not any(take.gripper_closes for take in takes):
        yield Finding("gripper_never_closes", "in no take; a policy cannot learn to grasp from these")
    total_s = sum(take.duration_s for take in takes)
    if (idle := sum(take.idle_ratio * take.duration_s for take in takes) / total_s) > MAX_IDLE_RATIO:
        ends = sum(take.idle_start_s + take.idle_end_s for take in takes) / total_s
        yield Finding(
            "idle_time", f"still for {idle:.0%} of the time; {ends:.0%} is at the ends, which export can trim"
        )
