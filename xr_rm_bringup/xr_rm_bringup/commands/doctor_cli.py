"""The arguments of `act doctor`."""

import argparse
from typing import Any

_ANSWERS = {
    "--address": ("IP", "the arm controller's; it is never searched for"),
    "--mounting": ("'R P Y'", "the base's roll, pitch and yaw in degrees"),
    "--gripper": ("MODEL", "such as dh_ag95, or none"),
    "--tool-length": ("M", "from the flange to the TCP, in metres"),
    "--workspace-min": ("'X Y Z'", "the box's lowest corner, in metres in the base frame"),
    "--workspace-max": ("'X Y Z'", "its highest corner"),
    "--task": ("NAME", "the task's folder"),
}
_PORTS = ("--port", "--motion-port", "--feedback-port")
INIT_OPTIONS = (*_ANSWERS, *_PORTS, "--camera")


def add_doctor(commands: Any, rig: argparse.ArgumentParser) -> None:
    parser = commands.add_parser("doctor", parents=[rig], help="check the rig, or write its config; moves nothing")
    parser.add_argument("--sim", action="store_true", help="check for `act up --sim`: no real device is contacted")
    parser.add_argument("--udp-port", type=int, metavar="N", help="where controller packets arrive (default: 15000)")
    parser.add_argument("--init", action="store_true", help="write a new --config file (default: my_rig.yaml)")
    answers = parser.add_argument_group("answers for --init, which asks for those that are left out")
    for option, (metavar, meaning) in _ANSWERS.items():
        answers.add_argument(option, metavar=metavar, help=meaning)
    answers.add_argument("--camera", action="append", default=[], metavar="NAME=SERIAL", help="once for each camera")
    for option in _PORTS:
        answers.add_argument(option, type=int, metavar="N", help="only if the arm's is not the usual one")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from xr_rm_bringup.commands.doctor import doctor

    try:
        return doctor(arguments)
    except KeyboardInterrupt:
        print()
        return 130
