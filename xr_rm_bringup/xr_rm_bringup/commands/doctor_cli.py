"""The arguments of `act doctor`."""

import argparse
from typing import Any

from act_lifecycle.errors import Refusal
from act_lifecycle.namespace import add_namespace_option
from xr_rm_bringup.commands.doctor_options import ANSWERS, PORTS


def add_doctor(commands: Any, rig: argparse.ArgumentParser) -> None:
    parser = commands.add_parser("doctor", parents=[rig], help="check the rig, or write its config")
    parser.add_argument("--sim", action="store_true", help="check for `act up --sim`: no real device is contacted")
    parser.add_argument("--udp-port", type=int, metavar="N", help="where controller packets arrive (default: 15000)")
    parser.add_argument(
        "--seconds", type=float, default=10.0, metavar="S", help="measure cameras and headset this long (default: 10)"
    )
    parser.add_argument("--init", action="store_true", help="write and remember a --config file (default: my_rig.yaml)")
    parser.add_argument(
        "--motion",
        nargs="?",
        const="",
        metavar="ARM",
        help="measure a running rig's arm by small moves that you confirm; without this, nothing moves",
    )
    add_namespace_option(parser)
    answers = parser.add_argument_group("answers for --init, which asks for those that are left out")
    for option, (metavar, meaning) in ANSWERS.items():
        answers.add_argument(option, metavar=metavar, help=meaning)
    answers.add_argument(
        "--camera", action="append", default=[], metavar="NAME=SERIAL", help="once for each camera; or NAME=later"
    )
    for option in PORTS:
        answers.add_argument(option, type=int, metavar="N", help="only if the arm's is not the usual one")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from xr_rm_bringup.commands.doctor import doctor

    try:
        if arguments.motion is not None:
            return _check_motion(arguments)
        return doctor(arguments)
    except KeyboardInterrupt:
        print()
        return 130


def _check_motion(arguments: argparse.Namespace) -> int:
    # Someone who adds --sim expects that no real arm moves.
    if arguments.init or arguments.sim:
        raise Refusal("--motion moves the arm of whichever rig is running; leave out --init and --sim")
    from act_tools.motion_check.command import check_motion

    return check_motion(arguments.motion or None)
