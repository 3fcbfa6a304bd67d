"""What people have decided about an episode. It is kept in a small file beside the episode, which is never edited."""

import dataclasses
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from act_dataset.finding import DataError
from act_dataset.storage.disk import sync_folder

OUTCOMES = ("success", "failure")
MAX_PROMPT_LETTERS = 2000
MARK_SUFFIX = ".mark.json"
_MAX_BYTES = 64 * 1024


@dataclass(frozen=True)
class Mark:
    excluded: bool = False
    accepted: bool = False
    """A rejected episode that is to be used all the same."""
    outcome: str | None = None
    prompt: str | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.excluded, bool) and isinstance(self.accepted, bool)):
            raise ValueError("excluded and accepted must be true or false")
        if self.outcome not in (None, *OUTCOMES):
            raise ValueError(f"the outcome is {self.outcome!r:.40}; use {' or '.join(OUTCOMES)}")
        if self.prompt is not None and not (
            isinstance(self.prompt, str) and self.prompt.strip() and len(self.prompt) <= MAX_PROMPT_LETTERS
        ):
            raise ValueError(f"the prompt must be text of 1 to {MAX_PROMPT_LETTERS} letters")


@dataclass(frozen=True)
class MarkFile:
    path: Path
    mark: Mark
    identity: str | None
    """Of its episode. With None, the mark belongs to whichever file has its name."""


def combine(marks: Sequence[Mark]) -> Mark:
    """The mark of an episode whose copies have these. Any exclusion or failure holds; of prompts, the first."""
    outcomes = {mark.outcome for mark in marks}
    return Mark(
        excluded=any(mark.excluded for mark in marks),
        accepted=any(mark.accepted for mark in marks),
        outcome=next((outcome for outcome in ("failure", "success") if outcome in outcomes), None),
        prompt=next((mark.prompt for mark in marks if mark.prompt), None),
    )


def mark_path(episode: Path) -> Path:
    return episode.with_name(episode.stem + MARK_SUFFIX)


def read_mark_file(path: Path) -> MarkFile | None:
    """Raises DataError for a damaged mark: ignoring it could put an excluded episode into training."""
    try:
        with path.open("rb") as file:
            values = dict(json.loads(file.read(_MAX_BYTES)))
        identity = values.pop("take", None)
        return MarkFile(path, Mark(**values), str(identity) if identity else None)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise DataError("bad_mark", f"{path} cannot be read ({error}); delete it and mark the episode again") from None


def write_mark_file(stored: MarkFile) -> None:
    """Replace the file all at once, durably. The empty mark leaves no file."""
    if stored.mark == Mark():
        stored.path.unlink(missing_ok=True)
        return
    unfinished = stored.path.with_name(f".{stored.path.name}.{os.getpid()}")
    content = json.dumps({**dataclasses.asdict(stored.mark), "take": stored.identity}, indent=2, ensure_ascii=False)
    with unfinished.open("wb") as file:
        file.write(content.encode() + b"\n")
        file.flush()
        os.fsync(file)
    unfinished.replace(stored.path)
    sync_folder(stored.path.parent)
