"""The arguments of `act-data evaluation`. The work is imported when it runs."""

import argparse
from pathlib import Path

from act_dataset.cli.arguments import Commands
from act_dataset.finding import DataError

_MAX_OFFSET_MS = 5000


def add_time_offset(parser: argparse.ArgumentParser) -> None:
    """Typed in milliseconds; arrives as `time_offset_s`."""
    parser.add_argument(
        "--time-offset",
        dest="time_offset_s",
        type=_offset_s,
        metavar="MS",
        help="the arm's lag in milliseconds, in place of the estimate",
    )


def add_evaluation(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluation",
        help="show how closely the arm followed a replay or a policy",
        description="Show an evaluation's figures, or grade it again under another lag. The file is never changed.",
    )
    parser.add_argument("path", type=Path, metavar="FILE", help="an evaluation_N.hdf5")
    add_time_offset(parser)
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also draw it")
    parser.set_defaults(run=_show)


def _show(arguments: argparse.Namespace) -> int:
    from act_dataset.evaluation.file import load_evaluation
    from act_dataset.evaluation.plot import evaluation_svg
    from act_dataset.evaluation.text import describe

    try:
        if arguments.plot and arguments.plot.suffix.lower() != ".svg":
            raise DataError("bad_option", f"--plot is {arguments.plot}; give a name that ends in .svg")
        evaluation = load_evaluation(arguments.path, arguments.time_offset_s)
        if arguments.plot:
            arguments.plot.write_text(evaluation_svg(evaluation), "utf-8")
    except (DataError, OSError) as error:
        raise DataError("bad_evaluation", f"{arguments.path}: {error}") from None
    print(describe(evaluation))
    return 0


def _offset_s(text: str) -> float:
    try:
        if 0 <= (milliseconds := float(text.removesuffix("ms"))) <= _MAX_OFFSET_MS:
            return milliseconds / 1e3
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"got {text!r}; give milliseconds, from 0 to {_MAX_OFFSET_MS}")
