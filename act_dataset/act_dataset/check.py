"""The verdict on one episode file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from act_dataset.act_layout import FIXED_ATTRIBUTES
from act_dataset.check_images import image_warnings
from act_dataset.check_motion import MotionLimits, motion_warnings
from act_dataset.figures import qp_failures
from act_dataset.figures_take import Figures, measure
from act_dataset.finding import DataError, Finding
from act_dataset.limits import QualityLimits
from act_dataset.marks import Mark, mark_of
from act_dataset.quality import TIMING_REASONS
from act_dataset.quality_files import rules_of
from act_dataset.reader import Episode, open_episode
from act_dataset.reader_hdf5 import reading
from act_dataset.robots import RM75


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

    @property
    def status(self) -> str:
        """ok, warn or fail; or skip, whatever was found, for a take that its mark keeps out of training."""
        if self.mark.excluded or self.mark.outcome == "failure":
            return "skip"
        return "fail" if self.findings else "warn" if self.warnings else "ok"


def check_file(path: Path, *, deep: bool = False, limits: Mapping[str, Any] | None = None) -> Verdict:
    """Never raises for a bad file. `deep` reads every image; `limits` replaces fields of MotionLimits."""
    findings: list[Finding] = []
    warnings: list[Finding] = []
    figures, mark, note = None, Mark(), ""
    try:
        mark = mark_of(path)
        with open_episode(path) as episode, reading(), np.errstate(all="ignore"):
            unmeasurable = list(_value_findings(episode))
            findings += _status_findings(episode)
            if rules := rules_of(episode):
                findings += rules.findings(episode)
            if episode.robot is not RM75:
                findings += [each for each in unmeasurable if each.reason not in {found.reason for found in findings}]
            elif held := int(qp_failures(episode).sum()):
                note = f"QP held its target in {held} samples"
            if mark.accepted and episode.attributes.get("reject_reason") in TIMING_REASONS:
                warnings += (each for each in findings if each.reason in TIMING_REASONS)
                warnings.insert(0, Finding("accepted", f"rejected for {episode.attributes['reject_reason']}"))
                findings = [each for each in findings if each.reason not in (*TIMING_REASONS, "not_saved")]
            if not unmeasurable:
                figures = measure(episode)
                # A file with a status has been judged by its recorder, under that rig's own limits.
                unfit = figures.grade == "poor" and "episode_status" not in episode.attributes
                (findings if unfit else warnings).extend(_drops(figures))
                if not rules:
                    warnings += _gaps(episode, figures)
                warnings += motion_warnings(episode, MotionLimits.of(episode, limits or {}))
                if deep:
                    warnings += image_warnings(episode)
    except DataError as error:
        findings.append(error.finding)
    return Verdict(path, tuple(findings), tuple(warnings), figures, mark, note)


def _status_findings(episode: Episode) -> Iterator[Finding]:
    attributes = episode.attributes
    status, interrupted = attributes.get("episode_status", "saved"), attributes.get("interrupted", False)
    if status != "saved" or interrupted:
        cause = attributes.get("reject_reason", "interrupted" if interrupted else "no reason given")
        yield Finding("not_saved", f"{status}: {cause}")
    if episode.robot is RM75 and attributes["action_alignment"] != (needed := FIXED_ATTRIBUTES["action_alignment"]):
        yield Finding("bad_layout", f"action_alignment is {attributes['action_alignment']}, need {needed}")
    if (stated := attributes.get("total_frames", episode.count)) != episode.count:
        yield Finding("bad_layout", f"total_frames is {stated}, but the datasets hold {episode.count}")


def _value_findings(episode: Episode) -> Iterator[Finding]:
    """What leaves a take with no meaningful figures. The RM75's rules cover all of it in their own words."""
    if episode.count < 2:
        yield Finding("too_short", f"{episode.count} samples, need 2")
    for name, values in (("state", episode.state), ("action", episode.action)):
        if not (finite := np.isfinite(values)).all():
            row, dim = np.argwhere(~finite)[0]
            yield Finding(
                "not_finite", f"{name} {episode.robot.state_names[dim]} is {values[row, dim]} at sample {row}"
            )
    if (times_s := episode.times_s) is None:
        return
    if not (finite := np.isfinite(times_s)).all():
        yield Finding("not_finite", f"the timestamp of sample {finite.argmin()} is not a finite number")
    elif (stuck := np.diff(times_s) <= 0).any():
        yield Finding("time_not_increasing", f"sample {stuck.argmax() + 1} is no later than the one before")


def _drops(figures: Figures) -> Iterator[Finding]:
    if figures.grade not in (None, "excellent"):
        rates = f"{figures.measured_fps:.1f} Hz of {figures.fps:g}"
        yield Finding("frames_dropped", f"{figures.drop_rate:.1%}, {rates}: {figures.grade}")


def _gaps(episode: Episode, figures: Figures) -> Iterator[Finding]:
    limit_ms = max(QualityLimits.from_attributes(episode.attributes).max_sample_gap_ms, 2e3 / episode.fps)
    if episode.times_s is not None and (gap_ms := round(figures.max_gap_ms or 0)) > limit_ms:
        after = np.diff(episode.times_s).argmax()
        yield Finding("sample_gap", f"{gap_ms} ms after sample {after}, limit {limit_ms:g}")
