"""The arguments and output of `act-data mark`. The work is imported when it runs."""

import argparse
from pathlib import Path

from act_dataset.cli.arguments import EPISODES_HELP, Commands
from act_dataset.printable import show


def add_mark(commands: Commands) -> None:
    mark = commands.add_parser(
        "mark",
        help="exclude, restore or accept episodes, or set their outcome or prompt",
        description="Marks are kept beside the episodes, which are never edited. With no option, shows them.",
        argument_default=argparse.SUPPRESS,
    )
    mark.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=EPISODES_HELP)
    use = mark.add_mutually_exclusive_group()
    use.add_argument("--exclude", dest="excluded", action="store_true", help="leave it out of export and training")
    use.add_argument("--restore", dest="excluded", action="store_false", help="undo --exclude")
    use.add_argument(
        "--accept", dest="accepted", action="store_true", help="use an episode rejected only for its timing"
    )
    use.add_argument("--unaccept", dest="accepted", action="store_false", help="undo --accept")
    use.add_argument("--clear", action="store_true", help="remove the whole mark")
    mark.add_argument("--outcome", choices=("success", "failure", "none"), help="a failure is not trained on")
    mark.add_argument("--prompt", metavar="TEXT", help="in place of the file's; '' goes back to the file's")
    mark.set_defaults(run=_mark)


def _mark(arguments: argparse.Namespace) -> int:
    from act_dataset.selection.mark_command import change_marks, show_marks
    from act_dataset.selection.marks import Mark

    blank, given = vars(Mark()), vars(arguments)
    changes = dict(blank) if "clear" in given else {}
    changes |= {name: given[name] for name in blank if name in given}
    changes |= {name: None for name, unset in (("outcome", "none"), ("prompt", "")) if given.get(name) == unset}
    for line in change_marks(arguments.paths, changes) if changes else show_marks(arguments.paths):
        show(line)
    return 0
