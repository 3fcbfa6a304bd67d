"""`act lifecycle`. States come from heartbeats, so they are known during a transition too."""

import sys
import time

from act_lifecycle_msgs.msg import NodeHealth
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetAvailableTransitions

from act_lifecycle.dds import unanswered
from act_lifecycle.errors import Refusal
from act_lifecycle.nodes.health import PERIOD_S
from act_tools.remote.connection import Connection, connect

_QUIET_S = 3 * PERIOD_S  # with no new node for this long, all have been heard


def get_state(typed_name: str | None) -> int:
    with connect("lifecycle") as rig:
        if typed_name is not None:
            name = rig.find(typed_name, lifecycle=True)
            print(_state_text(rig.health[name]))
            return 0
        if not rig.wait(lambda: rig.health):
            raise Refusal(unanswered("lifecycle node"))
        while _hears_another(rig):
            pass
        for name, health in sorted(rig.health.items()):
            print(f"{rig.full_name(name)}: {_state_text(health)}")
    return 0


def set_state(typed_name: str, label: str) -> int:
    """0 if the transition succeeded, and 1 if the node's checks failed it."""
    with connect("lifecycle") as rig:
        name = rig.find(typed_name, lifecycle=True)
        reply = rig.call(name, "get_available_transitions", GetAvailableTransitions)
        labels = [each.transition.label for each in reply.available_transitions]
        if not labels:
            raise Refusal(f"{name} has been shut down and can take no transition; start the rig again")
        if label not in labels:
            state = reply.available_transitions[0].start_state.label
            raise Refusal(f"{name} is {state} and cannot {label}; it can take {', '.join(labels)}")
        # By label: on Humble, an id that has just become invalid kills a node.
        if rig.call(name, "change_state", ChangeState, transition=Transition(label=label)).success:
            print("Transitioning successful")
            return 0
        failed_s = time.time()
        rig.wait(lambda: _sent_s(rig.health[name]) > failed_s and rig.health[name].fault, _QUIET_S)
        print(f"Transitioning failed: {rig.health[name].fault or 'see `act status`'}", file=sys.stderr)
    return 1


def _hears_another(rig: Connection) -> bool:
    count = len(rig.health)
    return rig.wait(lambda: len(rig.health) > count, _QUIET_S)


def _sent_s(health: NodeHealth) -> float:
    return float(health.header.stamp.sec + health.header.stamp.nanosec / 1e9)


def _state_text(health: NodeHealth) -> str:
    return f"{health.state} [{health.state_id}]"
