"""Services that enable an arm and clear its alarm. Teleop never does either by itself."""

import functools
from collections.abc import Callable

from rclpy.node import Node
from std_srvs.srv import Trigger

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.names import ArmNames
from xr_rm_teleop.robots.devices import Switchable


def serve_switches(node: Node, names: ArmNames, arm: Switchable) -> None:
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
        node.create_service(Trigger, names.resolve(name), functools.partial(answer, act, done))
