"""What shows only when a folder's episodes are seen together."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from act_dataset.finding import Finding
from act_dataset.quality.check import Verdict
from act_dataset.quality.delays import DelaySummary, summarise
from act_dataset.quality.episode_figures import Figures, still_tolerances

MIN_EPISODES_FOR_OUTLIERS = 5
OUTLIER_DEVIATIONS = 5.0
_MAD_TO_STD = 1.4826  # from median absolute deviation to standard deviation, for normally distributed values
MAX_IDLE_RATIO = 0.3
MAX_EPISODE_IDLE_RATIO = 0.5

FiguresByPath = Mapping[Path, Figures]
_FindingsByPath = dict[Path, tuple[Finding, ...]]
Remarks = Iterator[tuple[Path, Finding]]

# Episodes that differ in one of these cannot be stacked into a batch.
_MUST_MATCH: tuple[tuple[str, Callable[[Figures], str]], ...] = (
    ("mixed_robots", lambda episode: episode.robot.name),
    ("mixed_robots", lambda episode: ", ".join(episode.robot.state_names)),
    (
        "mixed_cameras",
        lambda episode: ", ".join(
            f"{name} {width}x{height}" for name, (height, width) in sorted(episode.cameras.items())
        ),
    ),
)
_SHOULD_MATCH: dict[str, Callable[[Figures], str]] = {
    "mixed_rates": lambda episode: f"{episode.fps:g} Hz",
    "mixed_sim_and_real": lambda episode: "simulated" if episode.simulated else "real",
    "mixed_serials": lambda episode: f"cameras {', '.join(episode.camera_serials) or 'unnamed'}",
}


@dataclass(frozen=True)
class DatasetVerdict:
    verdicts: tuple[Verdict, ...]
    """As given, each with what the comparison adds to its findings and warnings."""
    warnings: tuple[Finding, ...]
    """About the dataset as a whole."""
    outliers: Mapping[Path, tuple[Finding, ...]]
    """The episodes that stand out from the rest, and how. These are among their warnings too."""
    delays: DelaySummary | None
    """Only from a deep check."""


def check_dataset(verdicts: Iterable[Verdict]) -> DatasetVerdict:
    """Compare one task's episodes. Those that fail or are excluded are not used to decide what is usual."""
    given = tuple(verdicts)
    episodes = {each.path: each.figures for each in given if each.figures and each.status in ("ok", "warn")}
    failures: _FindingsByPath = defaultdict(tuple)
    warnings: _FindingsByPath = defaultdict(tuple)
    outliers: _FindingsByPath = defaultdict(tuple)
    for reason, describe in _MUST_MATCH:
        for path, finding in list(_minority(episodes, reason, describe)):
            failures[path] += (finding,)
            del episodes[path]
    for path, finding in (*_outliers(episodes), *_unusual_behaviour(episodes)):
        outliers[path] += (finding,)
    for reason, describe in _SHOULD_MATCH.items():
        for path, finding in _minority(episodes, reason, describe):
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
        tuple(_dataset_warnings(list(episodes.values()))) if episodes else (),
        dict(outliers),
        summarise([each.delays for each in given if each.delays and each.path in episodes]),
    )


def _minority(episodes: FiguresByPath, reason: str, describe: Callable[[Figures], str]) -> Remarks:
    kinds = {path: describe(episode) for path, episode in episodes.items()}
    for usual, count in Counter(kinds.values()).most_common(1):
        for path, kind in kinds.items():
            if kind != usual:
                yield path, Finding(reason, f"{kind}; {count} of {len(kinds)} here: {usual}")


def _unusual_behaviour(episodes: FiguresByPath) -> Remarks:
    some_close = any(episode.gripper_closes for episode in episodes.values())
    for path, episode in episodes.items():
        if some_close and not episode.gripper_closes:
            yield path, Finding("gripper_never_closes", "it does in other episodes")
        if episode.idle_ratio > MAX_EPISODE_IDLE_RATIO:
            yield path, Finding("mostly_idle", f"still for {episode.idle_ratio:.0%} of {episode.duration_s:.1f} s")


def _outliers(episodes: FiguresByPath) -> Remarks:
    """Find values far from the median, in robust standard deviations.

    The deviation has a floor. Without it, tiny differences between very similar episodes would count as outliers.
    """
    if len(episodes) < MIN_EPISODES_FOR_OUTLIERS:
        return
    paths, figures = list(episodes), list(episodes.values())
    robot = figures[0].robot
    still = still_tolerances(robot)
    durations, travels = [episode.duration_s for episode in figures], [episode.travel for episode in figures]
    measures = [
        ("duration", "s", durations, 0.1 * np.median(durations)),
        ("travel", robot.units[0], travels, max(0.1 * np.median(travels), 10 * still[0])),
    ]
    for dim in robot.arm_dims:
        starts = [episode.start_state[dim] for episode in figures]
        measures.append((f"starting {robot.state_names[dim]}", robot.units[dim], starts, 10 * still[dim]))
    for name, unit, values, floor in measures:
        median = np.median(values)
        distances = abs(np.array(values) - median)
        deviation = max(_MAD_TO_STD * np.median(distances), floor)
        for index in np.flatnonzero(distances > OUTLIER_DEVIATIONS * deviation):
            yield paths[index], Finding("outlier", f"{name} {values[index]:.4g} {unit}, median {median:.4g}")


def _dataset_warnings(episodes: list[Figures]) -> Iterator[Finding]:
    robot = episodes[0].robot
    still = still_tolerances(robot)
    for side, ranges in (
        ("state", [each.state_range for each in episodes]),
        ("action", [each.action_range for each in episodes]),
    ):
        spans = np.ptp(np.reshape(ranges, (-1, robot.width)), axis=0)
        if names := [robot.state_names[dim] for dim in robot.arm_dims if spans[dim] <= 2 * still[dim]]:
            yield Finding("near_constant", f"{side} {', '.join(names)}; normalising would magnify noise")
    if not any(episode.gripper_closes for episode in episodes):
        yield Finding("gripper_never_closes", "in no episode; a policy cannot learn to grasp from these")
    total_s = sum(episode.duration_s for episode in episodes)
    if (idle := sum(episode.idle_ratio * episode.duration_s for episode in episodes) / total_s) > MAX_IDLE_RATIO:
        ends = sum(episode.idle_start_s + episode.idle_end_s for episode in episodes) / total_s
        yield Finding(
            "idle_time", f"still for {idle:.0%} of the time; {ends:.0%} is at the ends, which export can trim"
        )
