"""What an episode's file says of itself: what kind it is, and every flaw that keeps it from training."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from act_dataset.finding import DataError, Finding
from act_dataset.layouts.detection import LayoutKind
from act_dataset.layouts.joint import FIXED_ATTRIBUTES
from act_dataset.quality.episode_figures import Figures, measure
from act_dataset.quality.file_rules import rules_of
from act_dataset.quality.rules import ACCEPTABLE_REASONS, TIMING_REASONS
from act_dataset.reader import Episode, open_episode
from act_dataset.storage.hdf5 import reading

TIMING_FLAWS = TIMING_REASONS | {"frames_dropped"}
"""Those that a person may accept."""


@dataclass(frozen=True, slots=True)
class Content:
    flaws: tuple[Finding, ...]
    identity: str | None = None
    """None for a file that cannot be opened, or that holds no sample."""
    rejection: Finding | None = None
    """The recorder's verdict, if it did not save the episode."""
    final_rejection: str | None = None
    """Why that verdict cannot be overruled, if it cannot."""
    rollout: bool = False
    simulated: bool = False
    compressed: bool = False

    def failures(self, *, accepted: bool) -> tuple[Finding, ...]:
        if accepted and not self.final_rejection:
            return tuple(each for each in self.flaws if each.reason not in TIMING_FLAWS)
        return (self.rejection, *self.flaws) if self.rejection else self.flaws


def read_content(path: Path, visit: Callable[[Episode], object] | None = None) -> Content:
    """Never raises for a bad file. `visit` gets the open episode, which spares its caller opening it again."""
    try:
        with open_episode(path) as episode:
            if visit:
                visit(episode)
            return content_of(episode)
    except DataError as error:
        return Content((error.finding,))


def content_of(episode: Episode) -> Content:
    flaws: list[Finding] = []
    try:
        with reading(), np.errstate(all="ignore"):
            for flaw in _flaws(episode):
                flaws.append(flaw)
            require_whole_images(episode)
    except DataError as error:
        flaws.append(error.finding)
    with reading():
        rejection, final_rejection = _rejection(episode)
        return Content(
            tuple(flaws),
            episode.motion_digest if episode.count else None,
            rejection,
            final_rejection,
            rollout=bool(episode.attributes.get("rollout")),
            simulated=episode.simulated,
            compressed=any(frames.compressed for frames in episode.frames.values()),
        )


def require_whole_images(episode: Episode) -> None:
    for frames in episode.frames.values():
        with reading(f"/{frames.dataset.path}"):
            if episode.count and not frames.dataset.is_whole():
                raise DataError("unreadable", f"/{frames.dataset.path} has frames that were never written")


def value_flaws(episode: Episode) -> Iterator[Finding]:
    """What leaves an episode with no meaningful figures. The joint layout's rules already cover all of it."""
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


def dropped_frames(figures: Figures) -> Finding:
    rates = f"{figures.measured_fps:.1f} Hz of {figures.fps:g}"
    return Finding("frames_dropped", f"{figures.drop_rate:.1%}, {rates}: {figures.grade}")


def _rejection(episode: Episode) -> tuple[Finding | None, str | None]:
    attributes = episode.attributes
    status, interrupted = attributes.get("episode_status", "saved"), attributes.get("interrupted", False)
    if status == "saved" and not interrupted:
        return None, None
    reason = attributes.get("reject_reason")
    cause = reason or ("interrupted" if interrupted else "no reason given")
    rejection = Finding("not_saved", f"{status}: {cause}")
    if status != "rejected" or not attributes.get("complete"):
        return rejection, f"it was cut short by {cause}"
    if reason and reason not in ACCEPTABLE_REASONS:
        return rejection, f"it has a flaw that is not timing: {reason}"
    return rejection, None


def _flaws(episode: Episode) -> Iterator[Finding]:
    attributes = episode.attributes
    if episode.layout.kind is LayoutKind.JOINT and attributes["action_alignment"] != (
        needed := FIXED_ATTRIBUTES["action_alignment"]
    ):
        yield Finding("bad_layout", f"action_alignment is {attributes['action_alignment']}, need {needed}")
    if (stated := attributes.get("total_frames", episode.count)) != episode.count:
        yield Finding("bad_layout", f"total_frames is {stated}, but the datasets hold {episode.count}")
    broken_rules = list(rules.findings(episode)) if (rules := rules_of(episode)) else []
    yield from broken_rules
    if episode.layout.kind is LayoutKind.JOINT:
        return
    bad_values = list(value_flaws(episode))
    yield from (each for each in bad_values if each.reason not in {rule.reason for rule in broken_rules})
    # A file with a status has been judged by its recorder, under that rig's own limits.
    unjudged = "episode_status" not in attributes and episode.times_s is not None
    if unjudged and not bad_values and (figures := measure(episode)).grade == "poor":
        yield dropped_frames(figures)
