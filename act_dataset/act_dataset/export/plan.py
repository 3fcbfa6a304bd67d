"""What an export will hold: each usable episode, and what all of them must share."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.export.actions import shifted_actions
from act_dataset.export.rows import choose_samples, whole_fps
from act_dataset.export.video import X264_OPTIONS
from act_dataset.finding import DataError, Finding
from act_dataset.reader import Episode, open_episode
from act_dataset.selection.rule import Choice

Refuse = Callable[[Path, Finding], None]
Table = dict[str, NDArray[Any]]
SAMPLE_COLUMNS = ("observation.state", "action", "capture_time", "source_frame")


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
class PlannedEpisode:
    """An episode that will be exported.

    It holds no sample, so that thousands fit in memory and one can be sent to another machine.
    """

    path: Path
    rig: Rig
    prompt: str
    outcome: str | None
    simulated: bool
    rollout: bool
    trim_idle: bool
    action_shift_ms: int
    length: int
    identity: str
    """The same for a moved, copied or compressed file."""
    key: str
    """Changes whenever the episode's videos would."""

    @contextmanager
    def open(self) -> Iterator[tuple[Episode, NDArray[np.int64]]]:
        """The episode, and the sample for each row."""
        with open_episode(self.path) as episode:
            samples = choose_samples(episode, trim_idle=self.trim_idle)
            if _key(episode, samples) != self.key:
                raise DataError("file_changed", f"{self.path} changed during the export; run it again")
            yield episode, samples

    def samples(self) -> Table:
        """The columns that do not depend on the episode's place in the dataset."""
        with self.open() as (episode, samples):
            times_s = episode.sample_times_s[samples].astype(np.float32)
            actions = shifted_actions(episode, self.action_shift_ms)
            columns = (episode.state[samples], actions[samples], times_s, samples)
            return dict(zip(SAMPLE_COLUMNS, columns, strict=True))


def plan(
    choices: Sequence[Choice], prompt: str | None, trim_idle: bool, action_shift_ms: int, refuse: Refuse
) -> list[PlannedEpisode]:
    """The episodes that LeRobot's format can hold. Each other one is passed to `refuse`."""
    episodes = []
    for choice in choices:
        try:
            episodes.append(_plan_episode(choice, prompt, trim_idle, action_shift_ms))
        except DataError as error:
            refuse(choice.path, error.finding)
    return episodes


def of_one_rig(episodes: Sequence[PlannedEpisode], rig: Rig | None, refuse: Refuse) -> list[PlannedEpisode]:
    """The episodes of `rig`, or of the most common rig if it is None. The others are passed to `refuse`."""
    if episodes and not rig:
        rig, _ = Counter(episode.rig for episode in episodes).most_common(1)[0]
    for episode in episodes:
        if rig and episode.rig != rig:
            reason = "mixed_cameras" if episode.rig.cameras != rig.cameras else "mixed_rigs"
            refuse(
                episode.path, Finding(reason, f"{episode.rig}, the others are {rig}; export it to a folder of its own")
            )
    return [episode for episode in episodes if episode.rig == rig]


def _plan_episode(choice: Choice, prompt: str | None, trim_idle: bool, action_shift_ms: int) -> PlannedEpisode:
    with open_episode(choice.path) as episode:
        if episode.motion_digest != choice.content.identity:
            raise DataError("file_changed", "it changed during the export; run it again")
        if not (prompt := prompt or choice.mark.prompt or episode.prompt):
            raise DataError("no_prompt", "the file has none; give --prompt TEXT, or set one with act-data mark")
        if any("\ud800" <= letter <= "\udfff" for letter in prompt):
            raise DataError("bad_prompt", "it is not UTF-8 text; give --prompt TEXT, or set one with act-data mark")
        samples = choose_samples(episode, trim_idle=trim_idle)
        cameras = tuple((name, episode.image_size(name)) for name in sorted(episode.cameras))
        return PlannedEpisode(
            path=choice.path.resolve(),
            rig=Rig(episode.robot.name, tuple(episode.robot.state_names), whole_fps(episode), cameras),
            prompt=prompt,
            outcome=choice.mark.outcome,
            simulated=episode.simulated,
            rollout=choice.content.rollout,
            trim_idle=trim_idle,
            action_shift_ms=action_shift_ms,
            length=len(samples),
            identity=episode.motion_digest,
            key=_key(episode, samples),
        )


def _key(episode: Episode, samples: NDArray[np.int64]) -> str:
    status = episode.path.stat()
    facts = (str(episode.path.resolve()), status.st_size, status.st_mtime_ns, X264_OPTIONS)
    return _digest(ascii(facts).encode(), episode.state.tobytes(), episode.action.tobytes(), samples.tobytes())


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:24]
