"""`act label`: who operates, and in what scene. It holds from the next take on."""

import os
from collections.abc import Mapping
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter

from act_lifecycle.errors import Refusal
from act_lifecycle.process import ros_process

LABELS = ("operator", "scene")
_ANSWER_S = 5.0


def label(changes: Mapping[str, str]) -> int:
    with ros_process():
        node = Node(f"act_label_{os.getpid()}")
        if changes:
            parameters = [Parameter(name, value=text).to_parameter_msg() for name, text in changes.items()]
            result = _call(node, SetParametersAtomically, "set_parameters_atomically", parameters=parameters).result
            if not result.successful:
                raise Refusal(result.reason)
        for name, value in zip(LABELS, _call(node, GetParameters, "get_parameters", names=LABELS).values, strict=True):
            print(f"{name}: {value.string_value}")
        node.destroy_node()
    return 0


def _call(node: Node, service_type: Any, name: str, **fields: Any) -> Any:
    client = node.create_client(service_type, f"/act_episode_recorder/{name}")
    if client.wait_for_service(timeout_sec=_ANSWER_S):
        future = client.call_async(service_type.Request(**fields))
        rclpy.spin_until_future_complete(node, future, timeout_sec=_ANSWER_S)
        if future.done():
            return future.result()
    domain_id = os.environ.get("ROS_DOMAIN_ID", "0")
    raise Refusal(f"no recorder answers in ROS domain {domain_id}; start one with `act up`, or set ROS_DOMAIN_ID")
