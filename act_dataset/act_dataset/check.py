"""The verdict on episode files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from act_dataset.act_layout import FIXED_ATTRIBUTES
from act_dataset.figures import qp_failures
from act_dataset.finding import DataError, Finding
from act_dataset.names import episode_files
from act_dataset.quality import Rules
from act_dataset.reader import Episode, open_episode


@dataclass(frozen=True)
class Verdict:
    path: Path
    findings: tuple[Finding, ...]
    """Empty if the file passes."""
    note: str = ""


def check_paths(paths: Iterable[Path]) -> Iterator[Verdict]:
    """One verdict per file. A folder with nothing to check fails, rather than passing for lack of evidence."""
    for path in paths:
        try:
            files = list(episode_files(path)) if path.is_dir() else [path]
        except OSError as error:
            yield Verdict(path, (Finding("unreadable", f"{error.filename}: {error.strerror}"),))
            continue
        if not files:
            yield Verdict(path, (Finding("no_episodes", "no .hdf5 file here, outside rejected/"),))
        yield from map(check_file, files)


def check_file(path: Path) -> Verdict:
    try:
        with open_episode(path) as episode:
            findings = (*_attribute_findings(episode), *Rules(episode.attributes).findings(episode))
            note = f"{episode.count} samples"
            if held := int(qp_failures(episode).sum()):
                note += f", QP held its target in {held}"
            return Verdict(path, findings, note)
    except DataError as error:
        return Verdict(path, (error.finding,))


def _attribute_findings(episode: Episode) -> Iterator[Finding]:
    attributes = episode.attributes
    if attributes["episode_status"] != "saved" or attributes["interrupted"]:
        cause = attributes.get("reject_reason", "interrupted" if attributes["interrupted"] else "no reason given")
        yield Finding("not_saved", f"{attributes['episode_status']}: {cause}")
    for name in ("action_alignment", "color_order"):
        if attributes[name] != FIXED_ATTRIBUTES[name]:
            yield Finding("bad_layout", f"{name} is {attributes[name]}, need {FIXED_ATTRIBUTES[name]}")
