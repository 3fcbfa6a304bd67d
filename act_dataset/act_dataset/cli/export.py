"""The arguments and output of `act-data export`. The work is imported when it runs."""

import argparse
from pathlib import Path

from act_dataset.cli.arguments import Commands, positive_integer
from act_dataset.printable import show
from act_dataset.selection.options import add_selection_options, wanted_by


def add_export(commands: Commands) -> None:
    export = commands.add_parser(
        "export",
        help="write episodes as a LeRobot dataset",
        description="Write episodes as a LeRobot dataset. Run it again to resume, or to bring the dataset up to date.",
    )
    export.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="an episode, or a folder to search")
    export.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder, or an earlier export")
    export.add_argument(
        "--format",
        choices=("v3.0", "v2.1", "v2.0"),
        default="v3.0",
        help="v3.0 (default) for lerobot 0.4 and later, v2.1 for OpenPI and lerobot 0.3",
    )
    export.add_argument("--prompt", metavar="TEXT", help="for every episode, in place of its own")
    export.add_argument("--trim-idle", action="store_true", help="cut the stillness at each episode's start and end")
    export.add_argument(
        "--action-shift-ms",
        type=int,
        default=0,
        metavar="N",
        help="make the arm's action the state that it reached N ms later; `check --deep` prints N "
        "(default: 0, the targets that were sent)",
    )
    export.add_argument(
        "--drop",
        action="append",
        default=[],
        metavar="ID",
        help="remove an exported episode whose file is gone; ID is its `take` in meta/origins.jsonl",
    )
    add_selection_options(export)
    where = export.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=positive_integer, metavar="N", help="videos to encode at once (default: one per core)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="encode on this Dask cluster")
    export.set_defaults(run=_export)


def _export(arguments: argparse.Namespace) -> int:
    from act_dataset.export.run import Options, export

    options = Options(
        arguments.format,
        arguments.prompt,
        arguments.trim_idle,
        arguments.jobs,
        arguments.scheduler,
        wanted_by(arguments),
        arguments.drop,
        arguments.action_shift_ms,
    )
    done = export(arguments.paths, arguments.out, options, show)
    show(
        f"{arguments.out}: LeRobot {options.version}, {done.episodes} episodes, {done.frames} frames; "
        f"{done.encoded} encoded, {done.episodes - done.encoded} reused, {done.failed} failed"
    )
    return 1 if done.failed else 0
