"""Enabling an arm and clearing its alarm, which happen only when a person asks."""

import functools
from collections.abc import Callable

from rclpy.node import Node
from std_srvs.srv import Trigger

from act_lifecycle.errors import Refusal
from xr_rm_teleop.robots.devices import Switchable


def serve_switches(node: Node, arm_name: str, arm: Switchable) -> None:
    def answer(act: Callable[[], None], done: str, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            act()
        except Refusal as refusal:
            response.message = str(refusal)
        else:
            response.success, response.message = True, done
        return response

    for name, act, done in (
        ("enable", arm.enable, "the controller accepted the request to enable"),
        ("clear_error", arm.clear_error, "the controller accepted the request to clear; next, run `act arm enable`"),
    ):
        node.create_service(Trigger, f"/xr_rm/{arm_name}/{name}", functools.partial(answer, act, done))
