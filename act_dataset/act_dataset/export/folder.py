"""The output folder. A new version of the dataset is built in a hidden subfolder, and swapped in when complete."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from act_dataset.export.origins import ORIGINS, Origin
from act_dataset.finding import DataError
from act_dataset.storage.disk import sync_folder

_MANIFEST = "meta/act_export.json"
_WORK = ".act-export"
# No reader opens a dataset without meta/, so it is removed first and put in place last.
_PARTS = ("meta", "data", "videos")
_ELSEWHERE = "export to a new folder"


class Folder:
    def __init__(self, root: Path, version: str, action_shift_ms: int) -> None:
        self.root, self.version, self.action_shift_ms = root, version, action_shift_ms
        self.clips, self._draft, self._ready = (root / _WORK / name for name in ("clips", "draft", "ready"))
        self._finish_swap()
        self._written: dict[str, Any] = {}
        self.origins: list[Origin] = []
        if (root / _MANIFEST).exists():
            self._read_last_export()
        for name in self._foreign_files():
            if not (self._written and (name.startswith("meta/") or "/." in name)):
                raise DataError("not_ours", f"{root / name} was not written by act-data export; {_ELSEWHERE}")
        self.clips.mkdir(exist_ok=True)

    def _read_last_export(self) -> None:
        try:
            manifest = json.loads((self.root / _MANIFEST).read_bytes())
            version, self._written = manifest["format"], manifest["files"]
            shift_ms = manifest.get("action_shift_ms", 0)  # version 0.1 had no shift
            lines = (self.root / ORIGINS).read_bytes().splitlines()
            self.origins = [Origin.from_record(json.loads(line)) for line in lines]
            tables = sum(name.startswith("data/") for name in self._written)
            if [origin.index for origin in self.origins] != list(range(tables)):
                raise ValueError(f"{ORIGINS} does not list the {tables} episodes")
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise DataError(
                "not_ours", f"the records in {self.root}/meta are damaged ({error}); {_ELSEWHERE}"
            ) from None
        if version != self.version:
            raise DataError("other_format", f"{self.root} holds {version}; give --format {version}, or {_ELSEWHERE}")
        if shift_ms != self.action_shift_ms:
            raise DataError(
                "other_shift",
                f"{self.root} holds actions shifted by {shift_ms} ms, not {self.action_shift_ms}; "
                f"give --action-shift-ms {shift_ms}, or {_ELSEWHERE}",
            )

    def reclaim_clips(self) -> None:
        """Make the published videos available as clips again, except any that have been cut short or replaced."""
        for name in _files(self.root):
            if self.is_intact(name) and self._written[name].get("clip"):
                clip = self.clips / self.clip_name(name)
                if not clip.exists():
                    link_or_copy(self.root / name, clip)

    def is_intact(self, name: str) -> bool:
        """Whether a file that the last export wrote is still there, at its size."""
        path = self.root / name
        return name in self._written and path.is_file() and path.stat().st_size == self._written[name]["bytes"]

    def clip_name(self, video: str) -> str:
        return Path(self._written[video]["clip"]).name

    def new_draft(self) -> Path:
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir()
        return self._draft

    def publish(self, clip_names: Mapping[str, str]) -> None:
        """Swap the draft in. Files that people have added to the dataset are kept."""
        files = {
            name: {"bytes": (self._draft / name).stat().st_size, "clip": clip_names.get(name)}
            for name in _files(self._draft)
        }
        manifest = {"format": self.version, "action_shift_ms": self.action_shift_ms, "files": files}
        (self._draft / _MANIFEST).write_text(json.dumps(manifest))
        for name in self._foreign_files():
            link_or_copy(self.root / name, self._draft / name)
        for path in (*self._draft.rglob("*"), self._draft):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        self._draft.rename(self._ready)
        sync_folder(self._ready.parent)
        self._finish_swap()
        # Left in place, the videos would double the size of a copy of the folder.
        histograms = {Path(name).with_suffix(".npy").name for name in clip_names.values()}
        for path in list(self.clips.iterdir()):
            if path.name not in histograms:
                path.unlink(missing_ok=True)

    def _finish_swap(self) -> None:
        """Move the new version into place. It is safe to interrupt this and run it again."""
        if not self._ready.exists():
            return
        waiting = [part for part in _PARTS if (self._ready / part).exists()]
        for part in waiting:
            if (self.root / part).exists():
                (self.root / part).rename(self._ready / f"old-{part}")
        for part in reversed(waiting):
            (self._ready / part).rename(self.root / part)
        sync_folder(self.root)
        shutil.rmtree(self._ready)

    def _foreign_files(self) -> list[str]:
        return [name for name in _files(self.root) if name not in self._written and name != _MANIFEST]


def holds_export(root: Path) -> bool:
    """Whether an export, finished or not, has used this folder."""
    return (root / _WORK).exists() or (root / _MANIFEST).exists()


@contextmanager
def claim(root: Path, version: str, action_shift_ms: int = 0) -> Iterator[Folder]:
    """Lock a folder for one export. It must be new, empty or an earlier export."""
    if root.exists() and not root.is_dir():
        raise DataError("not_ours", f"{root} is a file; {_ELSEWHERE}")
    root.mkdir(parents=True, exist_ok=True)
    if not holds_export(root):
        for entry in root.iterdir():
            if not entry.name.startswith(".") and entry.name != "lost+found":
                raise DataError("not_ours", f"{root} holds {entry.name} and is not an earlier export; {_ELSEWHERE}")
    (root / _WORK).mkdir(exist_ok=True)
    with (root / _WORK / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DataError("busy", f"another export is writing to {root}; wait for it to end") from None
        yield Folder(root, version, action_shift_ms)


def link_or_copy(source: Path, target: Path) -> None:
    """Hard-link or copy a file. The target appears complete or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # exFAT and some network disks have no links, and each raises a different error
        Path(shutil.copyfile(source, target.with_name(target.name + ".unfinished"))).replace(target)


def _files(root: Path) -> list[str]:
    return [str(path.relative_to(root)) for part in _PARTS for path in (root / part).rglob("*") if path.is_file()]
