"""An export, from start to finish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from act_dataset.export.clips import clips_of, make_clips
from act_dataset.export.dataset import Dataset
from act_dataset.export.folder import Folder, claim
from act_dataset.export.plan import Take, plan
from act_dataset.finding import DataError, Finding
from act_dataset.marks import Mark, is_rejected, selected
from act_dataset.names import PARTIAL_SUFFIX, episode_files


@dataclass(frozen=True)
class Options:
    version: str = "v3.0"
    prompt: str | None = None
    """Replaces every take's own."""
    trim_idle: bool = False
    jobs: int | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class Summary:
    episodes: int
    frames: int
    encoded: int
    failed: int


def export(paths: Sequence[Path], out: Path, options: Options, say: Callable[[str], None]) -> Summary:
    """Export every usable take and `say` why any other is not. After a DataError, `out` holds what it held."""
    failed = []

    def refuse(path: Path, finding: Finding) -> None:
        failed.append(path)
        say(f"FAIL  {path}: {finding}")

    _require_prompt(options.prompt)
    wanted, unwanted = _select(paths, refuse, say)
    takes = _require_some(plan(wanted, options.prompt, options.trim_idle, refuse))
    _name_twins(takes, say)
    with claim(out.resolve(), options.version) as folder:
        _require_nothing_lost(folder, takes, unwanted)
        folder.reclaim_clips()
        clips = [clip for take in takes for clip in clips_of(take, folder.clips) if not clip.is_done()]
        images = sum(clip.take.length for clip in clips)
        with tqdm(total=images, unit=" images", desc="encoding", leave=False, disable=None) as bar:
            broken = make_clips(clips, options.jobs, options.scheduler, lambda clip: bar.update(clip.take.length))
        for take, finding in broken.items():
            refuse(take.path, finding)
        takes = _require_some([take for take in takes if take not in broken])
        _require_nothing_lost(folder, takes, unwanted)
        folder.publish(Dataset(takes, folder.clips, options.version).write(folder.new_draft()))
    encoded = {clip.take for clip in clips} - broken.keys()
    return Summary(len(takes), sum(take.length for take in takes), len(encoded), len(failed))


def _select(
    paths: Sequence[Path], refuse: Callable[[Path, Finding], None], say: Callable[[str], None]
) -> tuple[list[Path], set[Path]]:
    """The files to export, and those under `paths` that their marks leave out."""
    wanted = selected(paths)
    chosen = {path.resolve() for path in wanted}
    for given in paths:
        files = list(episode_files(given)) if given.is_dir() else [given]
        if not files and not selected([given]):
            refuse(given, Finding("no_episodes", "no .hdf5 file here, outside rejected/"))
        for path in (path for path in files if path.resolve() not in chosen):
            if path.name.endswith(PARTIAL_SUFFIX):
                say(f"skip  {path}: partial_file (a take that is being recorded, or that a crash left unfinished)")
            elif is_rejected(path):
                refuse(path, Finding("not_saved", "rejected, and not accepted with act-data mark"))
            else:
                say(f"skip  {path}: marked as excluded or as a failure")
    present = (file for given in paths for file in (given.rglob("*.hdf5") if given.is_dir() else [given]))
    return wanted, {path.resolve() for path in present} - chosen


def _require_prompt(prompt: str | None) -> None:
    try:
        Mark(prompt=prompt)
    except ValueError as error:
        raise DataError("bad_prompt", f"--prompt: {error}") from None


def _require_some(takes: list[Take]) -> list[Take]:
    if not takes:
        raise DataError("no_episodes", "no usable take, so nothing was exported")
    return takes


def _name_twins(takes: Sequence[Take], say: Callable[[str], None]) -> None:
    first: dict[str, Take] = {}
    for take in takes:
        if (twin := first.setdefault(take.identity, take)) is not take:
            say(f"note  {take.path}: the same motion as {twin.path}; both are exported")


def _require_nothing_lost(folder: Folder, takes: Sequence[Take], unwanted: set[Path]) -> None:
    """The export may be the last copy of an episode, so only a mark removes one."""
    kept = {take.identity for take in takes}
    lost = [old for old in folder.origins if old["take"] not in kept and Path(old["source"]) not in unwanted]
    if lost:
        raise DataError(
            "would_lose_episodes",
            f"{len(lost)} of the episodes in {folder.root} would be lost, first that from {lost[0]['source']}; "
            "give the paths of their takes too, or export to a new folder",
        )
