"""One episode, as the page shows it."""

import contextlib
import dataclasses
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from act_dataset.finding import DataError, Finding
from act_dataset.quality.check import Verdict
from act_dataset.reader import Episode, open_episode
from act_dataset.review.drift.episode_start import Start, start_of
from act_dataset.review.pictures import pictures_html, time_axis_s
from act_dataset.selection.content import TIMING_FLAWS
from act_dataset.selection.files import task_of
from act_dataset.selection.rule import Choice

# What an episode that was cut short always fails, and what the reason for rejection already says.
_IMPLIED = ("not_saved", "too_short", "gripper_not_open")

Checked = tuple[Choice, Verdict]


@dataclass(frozen=True)
class ReviewedEpisode:
    verdict: Verdict
    duration_s: float
    prompt: str | None
    rejection: Finding | None
    operator: str
    scene: str
    started: datetime | None
    """In the local time of the place where it was recorded."""
    left_out: Finding | None = None
    is_copy: bool = False
    """Another file holds the same episode, and is the one that is counted."""
    number: int = 0
    outlier: bool = False
    pictures_at: int = 0
    pictures_bytes: int = 0

    @property
    def name(self) -> str:
        return short_name(self.verdict.path)

    @property
    def provenance(self) -> list[str]:
        started = f"{self.started:%Y-%m-%d %H:%M}" if self.started else ""
        return [text for text in (started, self.operator, self.scene) if text]

    @property
    def wanted(self) -> bool:
        """By the selection rule. It may still fail its check."""
        return not self.left_out

    @property
    def reasons_left_out(self) -> list[Finding]:
        """A rejection is among the failures."""
        return [self.left_out] if self.left_out and self.left_out.reason != "not_saved" else []

    @property
    def failures(self) -> list[Finding]:
        if not self.rejection or self.verdict.mark.accepted:
            return list(self.verdict.findings)
        reported = (*_IMPLIED, self.rejection.reason)
        return [self.rejection, *(each for each in self.verdict.findings if each.reason not in reported)]

    @property
    def warnings(self) -> tuple[Finding, ...]:
        return self.verdict.warnings

    @property
    def tone(self) -> str:
        """good, warn (to look at), off (left out) or bad (rejected)."""
        if not self.wanted:
            return "bad" if self.rejection else "off"
        # Whoever accepted an episode has looked at its timing.
        seen = ("accepted", *TIMING_FLAWS) if self.verdict.mark.accepted else ()
        return "warn" if self.failures or any(each.reason not in seen for each in self.warnings) else "good"

    @property
    def tags(self) -> list[tuple[str, str]]:
        """(label, tone)"""
        tags = [("fails check", "bad")] if self.wanted and self.failures else []
        return tags + ([("outlier", "warn")] if self.outlier else []) + self.mark_tags

    @property
    def mark_tags(self) -> list[tuple[str, str]]:
        mark = self.verdict.mark
        tags = [
            ("accepted", "good", mark.accepted),
            ("excluded", "off", mark.excluded),
            ("success", "good", mark.outcome == "success"),
            ("failure", "bad", mark.outcome == "failure"),
            ("prompt marked", "off", mark.prompt),
        ]
        return [(label, tone) for label, tone, holds in tags if holds]

    @property
    def facts(self) -> list[str]:
        if not (figures := self.verdict.figures):
            return []
        facts = [f"{figures.duration_s:.1f} s", f"{figures.count} samples"]
        if figures.grade:
            facts += [f"{figures.measured_fps:.1f} Hz", f"{figures.drop_rate:.1%} dropped ({figures.grade})"]
        return [*facts, f"{figures.idle_ratio:.0%} idle", *filter(None, [self.verdict.note])]


def short_name(path: Path) -> str:
    return str(path.relative_to(task_of(path)))


def review_episode(checked: Checked) -> tuple[ReviewedEpisode, str, Start | None] | Finding:
    """The episode, the HTML of its pictures and how it began, or why the file cannot be opened."""
    (choice, verdict), html, rejection, start = checked, "", None, None
    try:
        with open_episode(choice.path) as episode:
            if choice.content.rejection or choice.file.in_rejected:
                reason, detail = (episode.attributes.get(name) for name in ("reject_reason", "reject_detail"))
                rejection = Finding(str(reason or "no_reason_given"), str(detail or ""))
            duration_s = float(time_axis_s(episode)[-1]) if episode.count else 0.0
            try:
                start = start_of(episode) if episode.count else None
                html = pictures_html(episode) if episode.count > 1 else ""
            except DataError as error:
                if error.finding not in verdict.findings:
                    verdict = dataclasses.replace(verdict, findings=(*verdict.findings, error.finding))
            operator, scene = (
                " ".join(str(episode.attributes.get(name, "")).split()) for name in ("operator", "scene")
            )
            prompt = verdict.mark.prompt or episode.prompt
            reviewed = ReviewedEpisode(verdict, duration_s, prompt, rejection, operator, scene, _started(episode))
            return dataclasses.replace(reviewed, left_out=choice.left_out, is_copy=bool(choice.copy_of)), html, start
    except DataError as error:
        return error.finding


def _started(episode: Episode) -> datetime | None:
    with contextlib.suppress(ValueError, OverflowError):
        started = datetime.fromisoformat(str(episode.attributes.get("started_at", "")))
        return started if started.tzinfo else started.astimezone()
    return None
