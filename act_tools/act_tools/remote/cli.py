"""The arguments of `act lifecycle`, `act param` and `act record`. ROS is imported only when one of them runs."""

import argparse
from typing import Any

from act_lifecycle.interfaces.codes import RecorderCommand
from act_lifecycle.interfaces.names import RECORDER_NODE
from act_lifecycle.namespace import add_namespace_option

_TRANSITIONS = ("configure", "activate", "deactivate", "cleanup", "shutdown")
_RECORDER_COMMANDS = {command.name.lower().replace("_", "-"): command for command in RecorderCommand}
_NODE_HELP = f"such as {RECORDER_NODE} or cam_high"


def add_remote_commands(commands: Any) -> None:
    verbs = _verbs(commands, "lifecycle", "show or change the lifecycle state of a running rig's nodes")
    parser = _leaf(verbs, "get", "show one node's state, or every node's", _lifecycle_get)
    parser.add_argument("node", nargs="?", metavar="NODE", help=_NODE_HELP)
    parser = _leaf(verbs, "set", "make a node take a transition", _lifecycle_set)
    parser.add_argument("node", metavar="NODE", help=_NODE_HELP)
    parser.add_argument("transition", choices=_TRANSITIONS, metavar="TRANSITION", help=", ".join(_TRANSITIONS))

    verbs = _verbs(commands, "param", "show or change the parameters of a running rig's nodes")
    parser = _leaf(verbs, "get", "show one parameter, or all of a node's", _param_get)
    parser.add_argument("node", metavar="NODE", help=_NODE_HELP)
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser = _leaf(verbs, "set", "change a parameter until the rig stops", _param_set)
    parser.add_argument("node", metavar="NODE", help=_NODE_HELP)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("value", type=_utf8, metavar="VALUE", help="text as it is, a number, true, false or [a, b]")

    parser = _leaf(commands, "record", "start, save or discard an episode without the controller's buttons", _record)
    parser.add_argument("command", choices=_RECORDER_COMMANDS)


def _verbs(commands: Any, name: str, summary: str) -> Any:
    return commands.add_parser(name, help=summary).add_subparsers(required=True, metavar="{get,set}")


def _leaf(commands: Any, name: str, summary: str, run: Any) -> Any:
    parser = commands.add_parser(name, help=summary, description=summary)
    add_namespace_option(parser)
    parser.set_defaults(run=run)
    return parser


def _utf8(text: str) -> str:
    try:
        return text.encode().decode()
    except UnicodeError:
        raise argparse.ArgumentTypeError("is not UTF-8; set the terminal to UTF-8") from None


def _lifecycle_get(arguments: argparse.Namespace) -> int:
    from act_tools.remote.lifecycle import get_state

    return get_state(arguments.node)


def _lifecycle_set(arguments: argparse.Namespace) -> int:
    from act_tools.remote.lifecycle import set_state

    return set_state(arguments.node, arguments.transition)


def _param_get(arguments: argparse.Namespace) -> int:
    from act_tools.remote.param import get_parameters

    return get_parameters(arguments.node, arguments.name)


def _param_set(arguments: argparse.Namespace) -> int:
    from act_tools.remote.param import set_parameter

    return set_parameter(arguments.node, arguments.name, arguments.value)


def _record(arguments: argparse.Namespace) -> int:
    from act_tools.remote.record import record

    return record(_RECORDER_COMMANDS[arguments.command])
