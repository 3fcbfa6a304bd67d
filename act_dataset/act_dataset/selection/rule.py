"""The one rule for what trains. It reads no file: it is handed each file's content and its episode's mark."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from act_dataset.finding import Finding
from act_dataset.selection.content import Content
from act_dataset.selection.files import FoundFile
from act_dataset.selection.marks import Mark
from act_dataset.selection.options import Wanted

SIMULATED = Finding("simulated", "there are real episodes too; give its folder alone, or --mix-sim-and-real")
_IN_REJECTED = Finding("not_saved", "in rejected/, and not accepted")


@dataclass(frozen=True, slots=True)
class Choice:
    """One file, and what the rule makes of it."""

    file: FoundFile
    content: Content
    mark: Mark
    """Of the episode, from all its copies."""
    bad_mark: Finding | None = None
    left_out: Finding | None = None
    """Why it is not wanted. It then does not count as failed, whatever its flaws."""
    copy_of: Path | None = None
    """The file that is used for this episode, if that is another file."""

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def rejected(self) -> bool:
        """Rejected and not accepted. False if its mark is damaged, since the mark may have accepted it."""
        return bool(self.content.rejection or self.file.in_rejected) and not (self.mark.accepted or self.bad_mark)

    @property
    def partial(self) -> bool:
        return any(flaw.reason == "partial_file" for flaw in self.content.flaws)

    @property
    def set_aside(self) -> bool:
        """Waiting in a rejected/ that nobody asked about. Commands count these, and do not list them."""
        return self.rejected and self.file.in_rejected and not self.file.named

    @property
    def failures(self) -> tuple[Finding, ...]:
        return (self.bad_mark,) if self.bad_mark else self.content.failures(accepted=self.mark.accepted)

    @property
    def failed(self) -> bool:
        return bool(self.failures) and not self.left_out

    @property
    def trains(self) -> bool:
        return not (self.failures or self.left_out)


def apply_rule(files: Sequence[Choice], wanted: Wanted) -> list[Choice]:
    """Fill in `left_out` and `copy_of`."""
    reasons = [_reason_alone(each, wanted) for each in files]
    # A real episode counts here even if it fails: a damaged folder must not leave only simulated data.
    any_real = any(
        each.content.identity and not each.content.simulated and not reason
        for each, reason in zip(files, reasons, strict=True)
    )
    best: dict[str | None, Path] = {}
    for each in sorted(files, key=_preference):
        best.setdefault(each.content.identity, each.path)
    choices = []
    for each, own_reason in zip(files, reasons, strict=True):
        original = best[each.content.identity] if each.content.identity else each.path
        copy_of, reason = None if original == each.path else original, own_reason
        if not reason and each.content.simulated and any_real and not wanted.mix_sim_and_real:
            reason = SIMULATED
        if not reason and copy_of and not each.failures:
            reason = Finding("duplicate", f"the same episode as {copy_of}")
        choices.append(dataclasses.replace(each, left_out=reason, copy_of=copy_of))
    return choices


def unwanted(mark: Mark, *, rollout: bool, wanted: Wanted) -> Finding | None:
    """Why a sound episode of this kind and mark does not train."""
    if mark.excluded:
        return Finding("excluded", "by its mark")
    if not rollout:
        return Finding("failure", "marked as a failure") if mark.outcome == "failure" else None
    if wanted.rollouts == "none":
        return Finding("rollout", "a policy drove it; give --rollouts successes or all to use it")
    if wanted.rollouts == "successes" and mark.outcome != "success":
        return Finding("rollout", "not marked as a success; give --rollouts all to use it")
    return None


def _reason_alone(file: Choice, wanted: Wanted) -> Finding | None:
    if file.bad_mark:
        return None
    if not file.mark.excluded:
        if file.partial:
            return file.content.flaws[0]
        if file.rejected:
            return file.content.rejection or _IN_REJECTED
    return unwanted(file.mark, rollout=file.content.rollout, wanted=wanted)


def _preference(file: Choice) -> tuple[bool, ...]:
    """A sort key. Of an episode's copies, the one that sorts first is used."""
    return file.rejected, bool(file.failures), file.content.compressed, file.file.is_link
