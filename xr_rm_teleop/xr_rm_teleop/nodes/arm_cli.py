"""`act arm`: enable a running rig's arm, or clear its alarm."""

import argparse
import os
import time
from typing import Any

from act_lifecycle.errors import Refusal
from act_lifecycle.namespace import add_namespace_option

_SERVICES = {"enable": "enable", "clear": "clear_error"}
_DISCOVERY_S, _ANSWER_S = 5.0, 35.0


def add_arm(commands: Any) -> None:
    parser = commands.add_parser("arm", help="enable a running rig's arm, or clear its alarm")
    parser.add_argument("action", choices=_SERVICES)
    parser.add_argument("--arm", choices=("left", "right"), default="right", help="(default: right)")
    add_namespace_option(parser)
    parser.set_defaults(run=_arm)


def _arm(arguments: argparse.Namespace) -> int:
    import rclpy
    from std_srvs.srv import Trigger

    from act_lifecycle.dds import rig_location
    from act_lifecycle.process import ros_command
    from act_lifecycle.services import ask
    from act_lifecycle.spinning import spinning
    from xr_rm_teleop.nodes.arm_discovery import running_arms

    with ros_command() as stop, spinning(rclpy.create_node(f"act_arm_{os.getpid()}")) as node:
        deadline_s = time.monotonic() + _DISCOVERY_S
        while not (arms := running_arms(node, arguments.arm)) and time.monotonic() < deadline_s and not stop.is_set():
            time.sleep(0.05)
        found = False
        if arms:
            # Teleop offers these services only for an arm whose driver has them.
            client = node.create_client(Trigger, arms[0].resolve(_SERVICES[arguments.action]))
            found = client.wait_for_service(_DISCOVERY_S)
        if stop.is_set():
            return 130
        response = found and ask(client, Trigger.Request(), _ANSWER_S, stop.is_set)
    if not found:
        raise Refusal(
            f"no {arguments.arm} arm that can be enabled from here answers in {rig_location()}; "
            "start one with `act up --rig cr5`. An RM75 is enabled and cleared on its teach pendant"
        )
    if not response:
        raise Refusal("teleop has not answered, and may still carry the request out; see `act status`")
    if not response.success:
        raise Refusal(response.message)
    print(response.message)
    return 0
