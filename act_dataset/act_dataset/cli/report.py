"""The arguments and output of `act-data report`. The work is imported when it runs."""

import argparse
from pathlib import Path

from act_dataset.cli.arguments import Commands
from act_dataset.printable import show
from act_dataset.selection.options import add_selection_options, wanted_by


def add_report(commands: Commands) -> None:
    report = commands.add_parser(
        "report",
        help="write a page per task, to review its episodes in a browser",
        description="Write one offline HTML page per task: yield, outliers, and each episode's film strip and plots.",
    )
    report.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, or a folder to search")
    report.add_argument(
        "--out", type=Path, default=Path(), help="a folder (default: the current one) or, for one task, an .html file"
    )
    add_selection_options(report)
    report.set_defaults(run=_report)


def _report(arguments: argparse.Namespace) -> int:
    from act_dataset.review.command import write_reports

    for page, task in write_reports(arguments.paths, arguments.out, wanted_by(arguments)):
        show(
            f"{page}: {len(task.saved)} saved of {len(task.recorded)}, {len(task.used)} to train on, "
            f"{len(task.flagged)} to look at, {len(task.unreadable)} unreadable"
        )
        if task.left_out:
            show(f"  left out: {', '.join(f'{count} {reason}' for reason, count in task.left_out)}")
        for path, finding in task.strays:
            show(f"  {path}: {finding}")
    return 0
