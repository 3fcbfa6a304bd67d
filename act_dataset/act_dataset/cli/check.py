"""The arguments and output of `act-data check`. The work is imported when it runs."""

import argparse
from pathlib import Path

from act_dataset.cli.arguments import EPISODES_HELP, Commands, add_jobs, positive_number
from act_dataset.finding import DataError
from act_dataset.printable import printable
from act_dataset.selection.options import add_selection_options, wanted_by

_LIMITS = {
    "max_jump_mm": "of the tool, from one sample to the next",
    "max_jump_deg": "of any joint or tool angle",
    "max_gripper_jump": "of the measured opening, in the file's units",
    "max_speed_mm_s": "of the tool",
    "max_joint_speed_rad_s": "of any joint's target",
}


def add_check(commands: Commands) -> None:
    check = commands.add_parser(
        "check",
        help="check episodes, each alone and as a dataset",
        description="Check episodes, each alone and as a dataset. Exits 0 only when none fails; warnings do not count.",
    )
    check.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=EPISODES_HELP)
    check.add_argument(
        "--deep", action="store_true", help="also read every image, and measure the arm's lag and wrist cameras' delay"
    )
    check.add_argument("--json", action="store_true", help="print one JSON object in place of the table")
    add_jobs(check)
    add_selection_options(check)
    limits = check.add_argument_group("limits that warn, in place of those in the file")
    for name, meaning in _LIMITS.items():
        limits.add_argument(f"--{name.replace('_', '-')}", type=positive_number, metavar="N", help=meaning)
    limits.add_argument("--workspace-mm", type=float, nargs=6, metavar=("X0", "X1", "Y0", "Y1", "Z0", "Z1"))
    check.set_defaults(run=_check)


def _check(arguments: argparse.Namespace) -> int:
    import json

    from act_dataset.quality.check_command import as_json, check_paths, table, tally
    from act_dataset.workers import core_count

    limits = {name: value for name in (*_LIMITS, "workspace_mm") if (value := getattr(arguments, name))}
    if (box := arguments.workspace_mm) and not all(box[axis] < box[axis + 1] for axis in (0, 2, 4)):
        raise DataError("bad_limit", "--workspace-mm needs the least and greatest x, then y, then z")
    jobs = arguments.jobs or core_count()
    results = check_paths(arguments.paths, wanted_by(arguments), deep=arguments.deep, limits=limits, jobs=jobs)
    print(json.dumps(as_json(results)) if arguments.json else "\n".join(map(printable, table(results))))
    return 1 if tally(results)["failed"] else 0
