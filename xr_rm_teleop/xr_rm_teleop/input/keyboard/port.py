"""Asks a rig where its controller packets go. A guessed port could be another rig's."""

import time

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from act_lifecycle.dds import unanswered
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.names import RECEIVER_NODE
from act_lifecycle.process import Stop
from act_lifecycle.services import ask

_DISCOVERY_S = 10.0


def receiver_port(node: Node, stop: Stop) -> int | None:
    """The rig's `input.port`, or None if stopped first. Another thread must spin the node."""
    client = node.create_client(GetParameters, f"{RECEIVER_NODE}/get_parameters")
    request = GetParameters.Request(names=["port"])
    deadline_s = time.monotonic() + _DISCOVERY_S
    while not stop.is_set():
        if client.wait_for_service(0.1) and (reply := ask(client, request, _DISCOVERY_S, stop.is_set)):
            return int(reply.values[0].integer_value)
        if time.monotonic() > deadline_s:
            raise Refusal(unanswered("controller receiver"))
    return None
