"""An export, from start to finish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from act_dataset.export.clips import clips_of, make_clips
from act_dataset.export.dataset import Dataset
from act_dataset.export.earlier import require_unmixed, staying
from act_dataset.export.folder import claim, holds_export
from act_dataset.export.kept import read_kept, rig_of
from act_dataset.export.plan import Take, of_one_rig, plan
from act_dataset.finding import DataError, Finding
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
    selection = select(paths, options.wanted)
    for line in selection.remarks():
        say(line)
    for path, finding in selection.failures:
        refuse(path, finding)
    takes = plan(selection.used, options.prompt, options.trim_idle, refuse)
    if not holds_export(out):
        _require_some(takes)
    with claim(out.resolve(), options.version) as folder:
        drop = {identity[:IDENTITY_LETTERS] for identity in options.drop}
        earlier = staying(folder, selection, options.wanted, drop, say)
        if earlier and not options.wanted.mix_sim_and_real:
            origins = [origin for origin, _ in earlier]
            require_unmixed(folder, origins, adding_real=any(not each.content.simulated for each in selection.used))
            if not origins[0].simulated:  # the export's real episodes count, though their files may be gone
                for take in (take for take in takes if take.simulated):
                    say(f"skip  {take.path}: {SIMULATED}")
                takes = [take for take in takes if not take.simulated]
        takes = of_one_rig(takes, rig_of(folder) if earlier else None, refuse)

        folder.reclaim_clips()
        clips = [clip for take in takes for clip in clips_of(take, folder.clips) if not clip.is_done()]
        images = sum(clip.take.length for clip in clips)
        with tqdm(total=images, unit=" images", desc="encoding", leave=False, disable=None) as bar:
            broken = make_clips(clips, options.jobs, options.scheduler, lambda clip: bar.update(clip.take.length))
        for take, finding in broken.items():
            refuse(take.path, finding)
        takes = [take for take in takes if take not in broken]

        fresh = {take.identity for take in takes}
        kept = list(read_kept(folder, [each for each in earlier if each[0].identity not in fresh], options.prompt))
        if kept:
            say(f"kept  {len(kept)} episodes from the earlier export, with no usable file among the paths")
        takes = _require_some([*kept, *takes])
        folder.publish(Dataset(takes, folder.clips, options.version).write(folder.new_draft()))
    encoded = {clip.take for clip in clips} - broken.keys()
    return Summary(len(takes), sum(take.length for take in takes), len(encoded), len(failed))


def _require_prompt(prompt: str | None) -> None:
    try:
        Mark(prompt=prompt)
    except ValueError as error:
        raise DataError("bad_prompt", f"--prompt: {error}") from None


def _require_some(takes: list[Take]) -> list[Take]:
    if not takes:
        raise DataError("no_episodes", "no usable episode, so nothing was exported")
    return takes
