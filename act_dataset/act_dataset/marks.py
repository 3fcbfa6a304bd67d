"""What people have decided about a take. It is kept in a small file beside the episode, which is never edited."""

import dataclasses
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from act_dataset.disk import sync_folder
from act_dataset.finding import DataError
from act_dataset.names import PARTIAL_SUFFIX, REJECTED_FOLDER, episode_files, rejected_files
from act_dataset.reader import Episode, open_episode

OUTCOMES = ("success", "failure")
MAX_PROMPT_LETTERS = 2000
_SUFFIX = ".mark.json"
_MAX_BYTES = 64 * 1024


@dataclass(frozen=True)
class Mark:
    excluded: bool = False
    accepted: bool = False
    """A rejected take that is to be used all the same."""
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


def mark_path(path: Path) -> Path:
    return path.with_name(path.stem + _SUFFIX)


def mark_of(path: Path) -> Mark:
    """Raises DataError for a damaged mark: passing over it could put an excluded take into training."""
    stored = mark_path(path)
    try:
        with stored.open("rb") as file:
            values = dict(json.loads(file.read(_MAX_BYTES)))
        take, mark = values.pop("take", None), Mark(**values)
    except (FileNotFoundError, NotADirectoryError):
        return Mark()
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise DataError("bad_mark", f"{stored} cannot be read ({error}); delete it and mark the take again") from None
    # Deleting the last episode frees its number, and the next take must not inherit its mark.
    return Mark() if take and _fingerprint(path) not in (take, None) else mark


def write_mark(path: Path, mark: Mark) -> None:
    """Replace the take's mark, all at once. The empty mark leaves no file."""
    stored = mark_path(path)
    if mark == Mark():
        stored.unlink(missing_ok=True)
        return
    unfinished = stored.with_name(f".{stored.name}.{os.getpid()}")
    content = json.dumps(
        {**dataclasses.asdict(mark), "take": _fingerprint(path)}, indent=2, ensure_ascii=False
    ).encode()
    with unfinished.open("wb") as file:
        file.write(content + b"\n")
        file.flush()
        os.fsync(file)
    unfinished.replace(stored)
    sync_folder(stored.parent)


def prompt_of(episode: Episode) -> str | None:
    return mark_of(episode.path).prompt or episode.prompt


def is_rejected(path: Path) -> bool:
    return path.absolute().parent.name == REJECTED_FOLDER


def selected(paths: Iterable[Path], *, include_failures: bool = False) -> list[Path]:
    """The takes to train on, each once: saved or accepted, and neither excluded nor marked as a failure."""
    chosen: dict[str, Path] = {}
    for path in (file for given in paths for file in (_candidates(given) if given.is_dir() else [given])):
        mark = mark_of(path)
        wanted = not mark.excluded and (include_failures or mark.outcome != "failure")
        if wanted and (mark.accepted or not is_rejected(path)):
            chosen.setdefault(os.path.realpath(path), path)
    return list(chosen.values())


def _candidates(folder: Path) -> Iterator[Path]:
    yield from (path for path in episode_files(folder) if not path.name.endswith(PARTIAL_SUFFIX))
    yield from rejected_files(folder)


def _fingerprint(path: Path) -> str | None:
    try:
        with open_episode(path) as episode:
            return episode.motion_digest
    except DataError:
        return None
