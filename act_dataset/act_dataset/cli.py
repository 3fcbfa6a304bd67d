"""`act-data`. Each command imports what it needs when it runs, so that starting is instant."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from act_dataset.check_cli import add_check, add_compress, printable
from act_dataset.evaluation_cli import add_evaluation


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="act-data", description="Work with recorded episodes. Needs no ROS.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    add_check(commands)
    add_compress(commands)
    _add_report(commands)
    _add_mark(commands)
    _add_export(commands)
    add_evaluation(commands)

    arguments = parser.parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would otherwise complain as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status


def _add_report(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    report = commands.add_parser(
        "report",
        help="write a page per task, to review its takes in a browser",
        description="Write one offline HTML page per task: yield, outliers, and each take's film strip and plots.",
    )
    report.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, or a folder to search")
    report.add_argument(
        "--out", type=Path, default=Path(), help="a folder (default: the current one) or, for one task, an .html file"
    )
    report.set_defaults(run=_report)


def _report(arguments: argparse.Namespace) -> int:
    from act_dataset.finding import DataError
    from act_dataset.report.command import write_reports

    try:
        for page, task in write_reports(arguments.paths, arguments.out):
            _print(
                f"{page}: {len(task.saved)} saved of {len(task.takes)}, {len(task.used)} to train on, "
                f"{len(task.flagged)} to look at, {len(task.unreadable)} unreadable"
            )
    except DataError as error:
        print(printable(f"act-data: {error}"), file=sys.stderr)
        return 2
    return 0


def _add_mark(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    mark = commands.add_parser(
        "mark",
        help="exclude, restore or accept takes, or set their outcome or prompt",
        description="Marks are kept beside the episodes, which are never edited. With no option, shows them.",
        argument_default=argparse.SUPPRESS,
    )
    mark.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a take, or a folder for all its saved takes")
    use = mark.add_mutually_exclusive_group()
    use.add_argument("--exclude", dest="excluded", action="store_true", help="leave it out of export and training")
    use.add_argument("--restore", dest="excluded", action="store_false", help="undo --exclude")
    use.add_argument("--accept", dest="accepted", action="store_true", help="use a take rejected only for its timing")
    use.add_argument("--unaccept", dest="accepted", action="store_false", help="undo --accept")
    use.add_argument("--clear", action="store_true", help="remove the whole mark")
    mark.add_argument("--outcome", choices=("success", "failure", "none"), help="a failure is not trained on")
    mark.add_argument("--prompt", metavar="TEXT", help="in place of the file's; '' goes back to the file's")
    mark.set_defaults(run=_mark)


def _mark(arguments: argparse.Namespace) -> int:
    from act_dataset.finding import DataError
    from act_dataset.mark_command import describe, mark_takes
    from act_dataset.marks import Mark

    blank, given = vars(Mark()), vars(arguments)
    changes = dict(blank) if "clear" in given else {}
    changes |= {name: given[name] for name in blank if name in given}
    changes |= {name: None for name, unset in (("outcome", "none"), ("prompt", "")) if given.get(name) == unset}
    try:
        for path, mark in mark_takes(arguments.paths, changes).items():
            _print(describe(path, mark))
    except DataError as error:
        print(printable(f"act-data: {error}"), file=sys.stderr)
        return 2
    return 0


def _add_export(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    export = commands.add_parser(
        "export",
        help="write takes as a LeRobot dataset",
        description="Write takes as a LeRobot dataset. Run it again to resume, or to bring the dataset up to date.",
    )
    export.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a take, or a folder to search")
    export.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder, or an earlier export")
    export.add_argument(
        "--format",
        choices=("v3.0", "v2.1", "v2.0"),
        default="v3.0",
        help="v3.0 (default) for lerobot 0.4 and later, v2.1 for OpenPI and lerobot 0.3",
    )
    export.add_argument("--prompt", metavar="TEXT", help="for every episode, in place of its own")
    export.add_argument("--trim-idle", action="store_true", help="cut the stillness at each take's start and end")
    where = export.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, metavar="N", help="videos to encode at once (default: one per core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="encode on this Dask cluster")
    export.set_defaults(run=_export)


def _export(arguments: argparse.Namespace) -> int:
    from act_dataset.export.run import Options, export
    from act_dataset.finding import DataError

    options = Options(arguments.format, arguments.prompt, arguments.trim_idle, arguments.jobs, arguments.scheduler)
    try:
        if options.jobs is not None and options.jobs < 1:
            raise DataError("bad_option", f"--jobs is {options.jobs}, need 1 or more")
        done = export(arguments.paths, arguments.out, options, _print)
    except (DataError, OSError) as error:
        print(printable(f"act-data: {error}"), file=sys.stderr)
        return 2
    _print(
        f"{arguments.out}: LeRobot {options.version}, {done.episodes} episodes, {done.frames} frames; "
        f"{done.encoded} encoded, {done.episodes - done.encoded} reused, {done.failed} failed"
    )
    return 1 if done.failed else 0


def _print(line: str) -> None:
    print(printable(line))
