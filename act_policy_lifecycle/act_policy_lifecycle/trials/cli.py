"""The arguments of `act policy`. The work is imported only when it runs, so that --help is quick."""

import argparse
from pathlib import Path
from typing import Any

from act_dataset.cli.evaluation import add_time_offset
from act_lifecycle.namespace import add_namespace_option

# Each is a field of PolicySettings, which holds its default and its bounds.
_SETTINGS: dict[str, dict[str, Any]] = {
    "host": {"help": "the policy server (default: 127.0.0.1)"},
    "port": {"metavar": "N", "help": "(default: 8000)"},
    "prompt": {"metavar": "TEXT", "help": "the task in words (default: the server's, if it names just one)"},
    "mode": {"choices": ("serial", "overlap"), "help": "overlap infers while the arm moves (default: serial)"},
    "replan_steps": {"metavar": "N", "help": "actions from one observation to the next (default: 5)"},
    "crossfade_steps": {"metavar": "N", "help": "in overlap, actions over which a chunk takes over (default: 5)"},
    "max_steps": {"metavar": "N", "help": "a trial ends after this many actions (default: 3000)"},
    "resize_size": {
        "metavar": "PIXELS",
        "help": "the side of the images that are sent (default: the server's, or 224)",
    },
    "fps": {"metavar": "HZ", "help": "actions a second (default: the server's, or else the robot's)"},
    "timeout_s": {"metavar": "S", "help": "the longest wait for a reply (default: 2)"},
    "warm_up_timeout_s": {"metavar": "S", "help": "the same, before the arm moves (default: 60)"},
    "max_age_ms": {"metavar": "MS", "help": "the oldest image or state that may be sent (default: 100)"},
    "dry_run": {"action": "store_true", "help": "observe, infer and log, but move nothing"},
}


def add_policy(commands: Any) -> None:
    parser = commands.add_parser("policy", help="let an OpenPI policy server drive the running rig")
    for name, options in _SETTINGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, **options)
    parser.add_argument("--trials", type=int, default=1, metavar="N", help="how many picks (default: 1)")
    parser.add_argument(
        "--start", type=Path, metavar="EPISODE", help="begin where it did (default: the server's start, or else home)"
    )
    parser.add_argument("--record", action="store_true", help="keep each trial in the task's _rollouts folder")
    parser.add_argument(
        "--end-on-release",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="end a trial once the gripper has closed and opened and the arm is at rest (default: on)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="where evaluations/ goes (default: that folder)")
    add_time_offset(parser)
    parser.add_argument("--arm", help="a side or a whole name (default: the rig's)")
    add_namespace_option(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from act_policy_lifecycle.trials.command import policy

    given_settings = {name: value for name, value in vars(arguments).items() if name in _SETTINGS}
    return policy(arguments, given_settings)
