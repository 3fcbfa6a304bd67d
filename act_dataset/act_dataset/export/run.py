"""An export, from start to finish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from act_dataset.export.actions import require_shift
from act_dataset.export.clips import clips_of, make_clips
from act_dataset.export.dataset import Dataset
from act_dataset.export.earlier import episodes_to_keep, require_unmixed
from act_dataset.export.folder import claim, holds_export
from act_dataset.export.kept import read_kept, rig_of
from act_dataset.export.plan import PlannedEpisode, of_one_rig, plan
from act_dataset.finding import DataError, Finding
from act_dataset.progress import progress_bar
from act_dataset.selection.identity import IDENTITY_LETTERS
from act_dataset.selection.marks import Mark
from act_dataset.selection.options import DEMONSTRATIONS, Wanted
from act_dataset.selection.rule import SIMULATED
from act_dataset.selection.select import select


@dataclass(frozen=True)
class Options:
    version: str = "v3.0"
    prompt: str | None = None
    """Replaces every episode's own."""
    trim_idle: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    wanted: Wanted = DEMONSTRATIONS
    drop: Sequence[str] = ()
    """The identities of exported episodes to remove."""
    action_shift_ms: int = 0


@dataclass(frozen=True)
class Summary:
    episodes: int
    frames: int
    encoded: int
    failed: int


def export(paths: Sequence[Path], out: Path, options: Options, say: Callable[[str], None]) -> Summary:
    """Add every episode that trains to those in `out`, and `say` why any other is not.

    After a DataError, `out` holds what it held.
    """
    failed = []

    def refuse(path: Path, finding: Finding) -> None:
        failed.append(path)
        say(f"FAIL  {path}: {finding}")

    _require_prompt(options.prompt)
    require_shift(options.action_shift_ms)
    selection = select(paths, options.wanted)
    for line in selection.remarks():
        say(line)
    for path, finding in selection.failures:
        refuse(path, finding)
    episodes = plan(selection.used, options.prompt, options.trim_idle, options.action_shift_ms, refuse)
    if not holds_export(out):
        _require_some(episodes)
    with claim(out.resolve(), options.version, options.action_shift_ms) as folder:
        drop = {identity[:IDENTITY_LETTERS] for identity in options.drop}
        earlier = episodes_to_keep(folder, selection, options.wanted, drop, say)
        if earlier and not options.wanted.mix_sim_and_real:
            origins = [origin for origin, _ in earlier]
            require_unmixed(folder, origins, adding_real=any(not each.content.simulated for each in selection.used))
            if not origins[0].simulated:  # the export's real episodes count, though their files may be gone
                for episode in episodes:
                    if episode.simulated:
                        say(f"skip  {episode.path}: {SIMULATED}")
                episodes = [episode for episode in episodes if not episode.simulated]
        episodes = of_one_rig(episodes, rig_of(folder) if earlier else None, refuse)

        folder.reclaim_clips()
        clips = [clip for episode in episodes for clip in clips_of(episode, folder.clips) if not clip.is_done()]
        images = sum(clip.episode.length for clip in clips)
        with progress_bar(total=images, unit=" images", desc="encoding") as bar:
            unreadable = make_clips(
                clips, options.jobs, options.scheduler, lambda clip: bar.update(clip.episode.length)
            )
        for episode, finding in unreadable.items():
            refuse(episode.path, finding)
        episodes = [episode for episode in episodes if episode not in unreadable]

        from_files = {episode.identity for episode in episodes}
        kept = list(read_kept(folder, [each for each in earlier if each[0].identity not in from_files], options.prompt))
        if kept:
            say(f"kept  {len(kept)} episodes from the earlier export, with no usable file among the paths")
        episodes = _require_some([*kept, *episodes])
        folder.publish(Dataset(episodes, folder.clips, options.version).write(folder.new_draft()))
    encoded = {clip.episode for clip in clips} - unreadable.keys()
    return Summary(len(episodes), sum(episode.length for episode in episodes), len(encoded), len(failed))


def _require_prompt(prompt: str | None) -> None:
    try:
        Mark(prompt=prompt)
    except ValueError as error:
        raise DataError("bad_prompt", f"--prompt: {error}") from None


def _require_some(episodes: list[PlannedEpisode]) -> list[PlannedEpisode]:
    if not episodes:
        raise DataError("no_episodes", "no usable episode, so nothing was exported")
    return episodes
