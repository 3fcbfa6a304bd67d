"""What an export will hold: each usable take, and what all of them must share."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from act_dataset.export.rows import choose_samples, whole_fps
from act_dataset.export.video import X264_OPTIONS
from act_dataset.finding import DataError, Finding
from act_dataset.marks import mark_of, prompt_of
from act_dataset.quality import TIMING_REASONS
from act_dataset.quality_files import rules_of
from act_dataset.reader import Episode, open_episode
from act_dataset.reader_hdf5 import reading

Refuse = Callable[[Path, Finding], None]


@dataclass(frozen=True)
class Rig:
    """What every episode of one dataset has in common."""

    robot: str
    state_names: tuple[str, ...]
    fps: int
    cameras: tuple[tuple[str, tuple[int, int]], ...]
    """Each camera's name and (height, width)."""

    def __str__(self) -> str:
        cameras = ", ".join(f"{name} {width}x{height}" for name, (height, width) in self.cameras)
        return f"{self.robot} at {self.fps} Hz with {cameras}"


@dataclass(frozen=True)
class Take:
    """Holds no sample, so that thousands fit in memory and one can be sent to another machine."""

    path: Path
    rig: Rig
    prompt: str
    outcome: str | None
    simulated: bool
    trim_idle: bool
    length: int
    identity: str
    """The same for a moved, copied or compressed file."""
    key: str
    """Changes whenever the take's videos would."""

    @contextmanager
    def open(self) -> Iterator[tuple[Episode, NDArray[np.int64]]]:
        """The episode, and the sample for each row."""
        with open_episode(self.path) as episode:
            samples = choose_samples(episode, trim_idle=self.trim_idle)
            if _key(episode, samples) != self.key:
                raise DataError("file_changed", f"{self.path} changed during the export; run it again")
            yield episode, samples


def plan(paths: Sequence[Path], prompt: str | None, trim_idle: bool, refuse: Refuse) -> list[Take]:
    """The usable takes of the commonest rig. Every other file goes to `refuse`."""
    takes = []
    for path in paths:
        try:
            takes.append(_take(path, prompt, trim_idle))
        except DataError as error:
            refuse(path, error.finding)
    if not takes:
        return []
    [(rig, _)] = Counter(take.rig for take in takes).most_common(1)
    for take in takes:
        if take.rig != rig:
            reason = "mixed_cameras" if take.rig.cameras != rig.cameras else "mixed_rigs"
            refuse(take.path, Finding(reason, f"{take.rig}, the others are {rig}; export it to a folder of its own"))
    return [take for take in takes if take.rig == rig]


def _take(path: Path, prompt: str | None, trim_idle: bool) -> Take:
    with open_episode(path) as episode:
        mark = mark_of(path)
        if flaw := next(_flaws(episode, mark.accepted), None):
            raise DataError(flaw.reason, flaw.detail)
        if not (prompt := prompt or prompt_of(episode)):
            raise DataError("no_prompt", "the file has none; give --prompt TEXT, or set one with act-data mark")
        if any("\ud800" <= letter <= "\udfff" for letter in prompt):
            raise DataError("bad_prompt", "it is not UTF-8 text; give --prompt TEXT, or set one with act-data mark")
        samples = choose_samples(episode, trim_idle=trim_idle)
        cameras = tuple((name, episode.image_size(name)) for name in sorted(episode.cameras))
        return Take(
            path=path.resolve(),
            rig=Rig(episode.robot.name, tuple(episode.robot.state_names), whole_fps(episode), cameras),
            prompt=prompt,
            outcome=mark.outcome,
            simulated=episode.simulated,
            trim_idle=trim_idle,
            length=len(samples),
            identity=_digest(episode.state.tobytes(), episode.action.tobytes()),
            key=_key(episode, samples),
        )


def _flaws(episode: Episode, accepted: bool) -> Iterator[Finding]:
    """Uneven timing is no flaw in a layout without the recorder's rules: it is resampled."""
    if episode.count < 2:
        yield Finding("too_short", f"{episode.count} samples, need 2")
    for name, values in (("state", episode.state), ("action", episode.action), ("time", episode.sample_times_s)):
        for place in np.argwhere(~np.isfinite(values))[:1]:
            yield Finding("not_finite", f"{name} is {values[tuple(place)]} at sample {place[0]}")
    with reading():
        rules = rules_of(episode)
    if rules:
        if (status := episode.attributes["episode_status"]) != "saved" and not accepted:
            yield Finding("not_saved", f"{status}: {episode.attributes.get('reject_reason', 'no reason given')}")
        with reading():
            findings = list(rules.findings(episode))
        yield from (finding for finding in findings if not (accepted and finding.reason in TIMING_REASONS))


def _key(episode: Episode, samples: NDArray[np.int64]) -> str:
    status = episode.path.stat()
    facts = (str(episode.path.resolve()), status.st_size, status.st_mtime_ns, X264_OPTIONS)
    return _digest(ascii(facts).encode(), episode.state.tobytes(), episode.action.tobytes(), samples.tobytes())


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:24]
