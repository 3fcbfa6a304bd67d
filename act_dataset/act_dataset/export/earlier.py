"""The episodes that an export already holds. It may be their last copy, so only a person's decision removes one."""

import dataclasses
from collections.abc import Callable, Collection, Sequence

from act_dataset.export.folder import Folder
from act_dataset.export.origins import Origin
from act_dataset.finding import DataError
from act_dataset.selection.marks import Mark, combine
from act_dataset.selection.options import Wanted
from act_dataset.selection.rule import Choice, unwanted
from act_dataset.selection.select import Selection

_REMEDY = "remove such episodes with `act-data mark --exclude` or --drop, or export to a new folder"


def episodes_to_keep(
    folder: Folder, selection: Selection, wanted: Wanted, drop: Collection[str], say: Callable[[str], None]
) -> list[tuple[Origin, Mark]]:
    """The exported episodes that stay, each once, with its mark.

    Raises DataError for one that cannot be used for training and that no person has asked to remove.
    """
    files = {each.content.identity: each for each in selection.choices if not each.copy_of}
    for identity in drop:
        if (file := files.get(identity)) and file.trains:
            raise DataError("bad_drop", f"--drop {identity} is {file.path}; exclude that with `act-data mark`")
        if all(origin.identity != identity for origin in folder.origins):
            say(f"note  --drop {identity}: no such episode in {folder.root}")
    selection.marks.read({origin.source.parent for origin in folder.origins})
    kept: dict[str, tuple[Origin, Mark]] = {}
    for origin in folder.origins:
        file = files.get(origin.identity)
        mark = file.mark if file else _mark_without_file(origin, selection)
        rollout = file.content.rollout if file else origin.rollout
        reason = unwanted(mark, rollout=rollout, wanted=wanted)
        newly_failed = reason and mark.outcome == "failure" and origin.outcome != "failure"
        if origin.identity in drop or mark.excluded or newly_failed or _acceptance_withdrawn(origin, file):
            say(f"drop  {_name(origin)}: removed by {'--drop' if origin.identity in drop else 'its mark'}")
        elif origin.identity in kept:
            say(f"drop  {_name(origin)}: a second copy of episode {kept[origin.identity][0].index}")
        elif file and (file.rejected or file.failures):
            flaw = file.left_out if file.rejected else file.failures[0]
            raise _refusal(folder, origin, f"{file.path} does not train: {flaw}; accept it or put it right")
        elif reason:
            raise _refusal(folder, origin, f"it is not wanted: {reason}")
        else:
            kept[origin.identity] = dataclasses.replace(origin, rollout=rollout), mark
    return list(kept.values())


def require_unmixed(folder: Folder, origins: Sequence[Origin], *, adding_real: bool) -> None:
    simulated = [origin for origin in origins if origin.simulated]
    if simulated and (adding_real or len(simulated) < len(origins)):
        raise _refusal(folder, simulated[0], "it is simulated and others are real; give --mix-sim-and-real")


def _mark_without_file(origin: Origin, selection: Selection) -> Mark:
    """The mark of an episode whose file is gone. If it has no outcome, the export's own record gives one."""
    mark = combine([each.mark for each in selection.marks.with_identity(origin.identity)])
    return dataclasses.replace(mark, outcome=mark.outcome or origin.outcome)


def _acceptance_withdrawn(origin: Origin, file: Choice | None) -> bool:
    """Whether its acceptance was withdrawn. A moved file does not count: it may only have lost its mark."""
    return bool(file and file.rejected and file.path.resolve() == origin.source)


def _name(origin: Origin) -> str:
    return f"episode {origin.index} ({origin.identity}, from {origin.source})"


def _refusal(folder: Folder, origin: Origin, cause: str) -> DataError:
    return DataError("would_lose_episodes", f"{folder.root} holds {_name(origin)}, but {cause}. Or {_REMEDY}")
