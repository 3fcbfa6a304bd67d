"""The verdict on each episode file: what the selection rule makes of it, with its figures and warnings."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from act_dataset.finding import DataError, Finding
from act_dataset.layouts.detection import LayoutKind
from act_dataset.progress import progress_bar
from act_dataset.quality.check_images import scan_images
from act_dataset.quality.check_motion import MotionLimits, motion_warnings
from act_dataset.quality.delays import Delays, delay_warnings, measure_delays
from act_dataset.quality.episode_figures import Figures, measure
from act_dataset.quality.figures import qp_failures
from act_dataset.quality.file_rules import rules_of
from act_dataset.quality.limits import QualityLimits
from act_dataset.reader import Episode, open_episode
from act_dataset.selection.content import Content, content_of, dropped_frames, value_flaws
from act_dataset.selection.files import FoundFile, find
from act_dataset.selection.mark_index import mark_of
from act_dataset.selection.marks import Mark
from act_dataset.selection.options import EVERY_KIND, Wanted
from act_dataset.selection.rule import Choice
from act_dataset.selection.select import Selection, select_from
from act_dataset.storage.hdf5 import reading
from act_dataset.workers import in_parallel

# Starting a worker costs about as much as checking this many episodes.
_BATCH = 50


@dataclass(frozen=True, slots=True)
class Verdict:
    path: Path
    findings: tuple[Finding, ...]
    """Empty if the file passes."""
    warnings: tuple[Finding, ...] = ()
    figures: Figures | None = None
    """None if the file cannot be measured."""
    mark: Mark = field(default_factory=Mark)
    note: str = ""
    left_out: Finding | None = None
    delays: Delays | None = None
    """Only from a deep check."""

    @property
    def status(self) -> str:
        """ok, warn or fail; or skip, whatever was found, for an episode that is not wanted for training."""
        if self.left_out:
            return "skip"
        if self.findings:
            return "fail"
        return "warn" if self.warnings else "ok"


def check_file(path: Path, *, deep: bool = False, limits: Mapping[str, Any] | None = None) -> Verdict:
    """Never raises for a bad file. `deep` reads every image; `limits` replaces fields of MotionLimits."""
    if path.is_dir():
        return Verdict(path, (Finding("unreadable", "not a regular file"),))
    return check_files([path], EVERY_KIND, deep=deep, limits=limits)[1][0]


def check_files(
    paths: Iterable[Path], wanted: Wanted, *, deep: bool = False, limits: Mapping[str, Any] | None = None, jobs: int = 1
) -> tuple[Selection, list[Verdict]]:
    """The selection, and a verdict for each of its choices. Each file is opened once."""
    found = find(paths)
    work = in_parallel(partial(_examine, deep=deep, limits=limits or {}), found.files, jobs, 1 if deep else _BATCH)
    if len(found.files) > 1:
        work = iter(progress_bar(work, total=len(found.files), unit="episode", delay=1))
    examined = list(work)
    selection = select_from(found, [content for content, _ in examined], wanted)
    return selection, [_judge(choice, each) for choice, (_, each) in zip(selection.choices, examined, strict=True)]


def _examine(file: FoundFile, *, deep: bool, limits: Mapping[str, Any]) -> tuple[Content, Verdict]:
    """All that needs the open file. The verdict has only the warnings, figures and delays."""
    warnings: list[Finding] = []
    content, figures, note, delays = Content(()), None, "", None
    if deep and file.in_rejected and not file.named:
        with contextlib.suppress(DataError):
            deep = mark_of(file.path).accepted
    try:
        with open_episode(file.path) as episode, reading(), np.errstate(all="ignore"):
            content = content_of(episode)
            if episode.layout.kind is LayoutKind.JOINT and (held := int(qp_failures(episode).sum())):
                note = f"QP held its target in {held} samples"
            if not any(value_flaws(episode)):
                figures = measure(episode)
                if figures.grade not in (None, "excellent") and dropped_frames(figures) not in content.flaws:
                    warnings.append(dropped_frames(figures))
                if not rules_of(episode):
                    warnings += _gaps(episode, figures)
                warnings += motion_warnings(episode, MotionLimits.of(episode, limits))
                if deep:
                    image_warnings, motions = scan_images(episode)
                    delays = measure_delays(episode, motions)
                    warnings += (*image_warnings, *delay_warnings(delays))
    except DataError as error:
        if error.finding not in content.flaws:
            content = dataclasses.replace(content, flaws=(*content.flaws, error.finding))
    return content, Verdict(file.path, (), tuple(warnings), figures, note=note, delays=delays)


def _judge(choice: Choice, examined: Verdict) -> Verdict:
    content, warnings = choice.content, examined.warnings
    if choice.mark.accepted and not (content.final_rejection or choice.bad_mark):
        overruled = [Finding("accepted", content.rejection.detail)] if content.rejection else []
        warnings = (*overruled, *(each for each in content.flaws if each not in choice.failures), *warnings)
    # Training skips these files, but the check fails them: an unfinished file needs attention, and a user who
    # names a rejected file wants to know its flaws.
    named_and_flawed = choice.rejected and choice.file.named and bool(choice.failures)
    fails = not choice.mark.excluded and (choice.partial or named_and_flawed)
    return dataclasses.replace(
        examined,
        findings=choice.failures,
        warnings=warnings,
        mark=choice.mark,
        left_out=None if fails else choice.left_out,
    )


def _gaps(episode: Episode, figures: Figures) -> Iterator[Finding]:
    limit_ms = max(QualityLimits.from_attributes(episode.attributes).max_sample_gap_ms, 2e3 / episode.fps)
    if episode.times_s is not None and (gap_ms := round(figures.max_gap_ms or 0)) > limit_ms:
        after = np.diff(episode.times_s).argmax()
        yield Finding("sample_gap", f"{gap_ms} ms after sample {after}, limit {limit_ms:g}")
