"""The arguments of `act replay`. The work is imported when it runs."""

import argparse
from pathlib import Path

from act_dataset.cli.evaluation import add_time_offset
from act_lifecycle.namespace import add_namespace_option

_RATES = (0.05, 4.0)


def add_replay(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "replay",
        help="play an episode on the running rig, and grade how the arm follows",
        description="Play an episode on the running rig. Any key, Ctrl+C or Grip stops the arm.",
    )
    parser.add_argument("episode", type=Path, metavar="EPISODE", help="an episode_N.hdf5")
    parser.add_argument("--rate", type=_rate, default=1.0, metavar="X", help="0.5 is half speed (default: 1)")
    parser.add_argument("--dry-run", action="store_true", help="make every check, and move nothing")
    parser.add_argument("--arm", metavar="SIDE", help="left or right; it must be the episode's, which is the default")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where evaluations/ goes (default: the task folder)")
    add_time_offset(parser)
    add_namespace_option(parser)
    parser.set_defaults(run=_replay)


def _replay(arguments: argparse.Namespace) -> int:
    from act_policy_lifecycle.replay.command import dry_run, replay

    if arguments.dry_run:
        return dry_run(arguments.episode, arguments.rate, arguments.arm)
    return replay(arguments.episode, arguments.rate, arguments.arm, arguments.out, arguments.time_offset_s)


def _rate(text: str) -> float:
    try:
        if _RATES[0] <= (rate := float(text)) <= _RATES[1]:
            return rate
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"got {text!r}; give a number from {_RATES[0]:g} to {_RATES[1]:g}")
