"""The arguments of `act keyboard`. The work is imported when it runs."""

import argparse

from act_lifecycle.namespace import add_namespace_option


def add_keyboard(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "keyboard",
        help="drive the running rig and record episodes from this terminal",
        description="Drive the running rig and record episodes with no headset. The keys are shown on the screen.",
    )
    parser.add_argument("--arm", choices=("left", "right"), default="right", help="(default: right)")
    parser.add_argument("--udp-port", type=int, metavar="N", help="refuse unless this is the rig's port for packets")
    parser.add_argument("--home", action="store_true", help="home the arm before and after each episode")
    add_namespace_option(parser)
    parser.set_defaults(run=_keyboard)


def _keyboard(arguments: argparse.Namespace) -> int:
    from xr_rm_teleop.input.keyboard.command import keyboard

    return keyboard(arguments.arm, arguments.udp_port, home=arguments.home)
