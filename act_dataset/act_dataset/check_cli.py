"""The arguments and output of `act-data check` and `act-data compress`. The work is imported when it runs."""

import argparse
import sys
from pathlib import Path

from act_dataset.finding import DataError

_PATH_HELP = "a file, or a folder to search for saved and accepted takes"
_LIMITS = {
    "max_jump_mm": "of the tool, from one sample to the next",
    "max_jump_deg": "of any joint or tool angle",
    "max_gripper_jump": "of the measured opening, in the file's units",
    "max_speed_mm_s": "of the tool",
    "max_joint_speed_rad_s": "of any joint's target",
}


def add_check(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    check = commands.add_parser(
        "check",
        help="check takes, each alone and as a dataset",
        description="Check takes, each alone and as a dataset. Exits 0 only when none fails; warnings do not count.",
    )
    check.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=_PATH_HELP)
    check.add_argument("--deep", action="store_true", help="also read every image")
    check.add_argument("--json", action="store_true", help="print one JSON object in place of the table")
    _add_jobs(check)
    limits = check.add_argument_group("limits that warn, in place of those in the file")
    for name, meaning in _LIMITS.items():
        limits.add_argument(f"--{name.replace('_', '-')}", type=positive_number, metavar="N", help=meaning)
    limits.add_argument("--workspace-mm", type=float, nargs=6, metavar=("X0", "X1", "Y0", "Y1", "Z0", "Z1"))
    check.set_defaults(run=_check)


def add_compress(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    compress = commands.add_parser(
        "compress",
        help="write verified copies with JPEG images",
        description="Write verified copies with JPEG images. Originals stay. Run it again to resume, or to add takes.",
    )
    compress.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=_PATH_HELP)
    compress.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder apart from the originals")
    compress.add_argument("--quality", type=quality_from_1_to_100, default=90, metavar="N", help="default 90")
    _add_jobs(compress)
    compress.set_defaults(run=_compress)


def printable(line: str) -> str:
    """Names and attributes come from files, and must not reach the terminal as control codes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


# argparse names these functions in its errors.
def positive_number(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def positive_integer(text: str) -> int:
    return int(positive_number(str(int(text))))


def quality_from_1_to_100(text: str) -> int:
    return range(1, 101).index(int(text)) + 1


def _add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive_integer, metavar="N", help="processes to use; default: one per core")


def _check(arguments: argparse.Namespace) -> int:
    import json

    from act_dataset.check_command import as_json, check_paths, table, tally
    from act_dataset.workers import core_count

    limits = {name: value for name in (*_LIMITS, "workspace_mm") if (value := getattr(arguments, name))}
    try:
        if (box := arguments.workspace_mm) and not all(box[axis] < box[axis + 1] for axis in (0, 2, 4)):
            raise DataError("bad_limit", "--workspace-mm needs the least and greatest x, then y, then z")
        results = check_paths(arguments.paths, deep=arguments.deep, limits=limits, jobs=arguments.jobs or core_count())
    except DataError as error:
        return _refuse(error)
    print(json.dumps(as_json(results)) if arguments.json else "\n".join(map(printable, table(results))))
    return 1 if tally(results)["failed"] else 0


def _compress(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from act_dataset.compress_command import compress_all, plan
    from act_dataset.workers import core_count

    written = failed = source_bytes = copy_bytes = 0
    try:
        copies = plan(arguments.paths, arguments.out)
        outcomes = compress_all(copies, arguments.out, arguments.quality, arguments.jobs or core_count())
        for outcome in tqdm(outcomes, total=len(copies), unit="take", leave=False, disable=None):
            tqdm.write(printable(str(outcome)))
            written += outcome.written
            failed += bool(outcome.finding)
            source_bytes += outcome.source_bytes
            copy_bytes += outcome.copy_bytes
    except DataError as error:
        return _refuse(error)
    sizes = f"{source_bytes / 1e6:,.0f} MB to {copy_bytes / 1e6:,.0f} MB"
    print(f"{written} written, {len(copies) - written - failed} copied before, {failed} failed; {sizes}")
    return 1 if failed else 0


def _refuse(error: DataError) -> int:
    print(printable(f"act-data: {error}"), file=sys.stderr)
    return 2
