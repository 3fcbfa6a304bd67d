"""`act label`: sets the operator and the scene, from the next episode on."""

import os
from collections.abc import Mapping
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter

from act_lifecycle.dds import unanswered
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.names import RECORDER_NODE
from act_lifecycle.process import ros_command
from act_lifecycle.services import ask
from act_lifecycle.spinning import spinning

LABELS = ("operator", "scene")
_ANSWER_S = 5.0


def label(changes: Mapping[str, str]) -> int:
    with ros_command(), spinning(Node(f"act_label_{os.getpid()}")) as node:
        if changes:
            parameters = [Parameter(name, value=text).to_parameter_msg() for name, text in changes.items()]
            result = _call(node, SetParametersAtomically, "set_parameters_atomically", parameters=parameters).result
            if not result.successful:
                raise Refusal(result.reason)
        for name, value in zip(LABELS, _call(node, GetParameters, "get_parameters", names=LABELS).values, strict=True):
            print(f"{name}: {value.string_value}")
    return 0


def _call(node: Node, service_type: Any, name: str, **fields: Any) -> Any:
    client = node.create_client(service_type, f"{RECORDER_NODE}/{name}")
    if client.wait_for_service(_ANSWER_S) and (reply := ask(client, service_type.Request(**fields), _ANSWER_S)):
        return reply
    raise Refusal(unanswered("recorder"))
