"""A command's connection to a running rig: it finds nodes and calls their services, with deadlines."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from act_lifecycle_msgs.msg import NodeHealth
from lifecycle_msgs.msg import State
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python

from act_lifecycle.dds import rig_location, unanswered
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.codes import UNLOADED
from act_lifecycle.interfaces.names import HEALTH_TOPIC, RECORDER_NODE
from act_lifecycle.process import Stop, ros_command
from act_lifecycle.services import ask
from act_lifecycle.spinning import spinning

DISCOVERY_S = 5.0
_ANSWER_S = 5.0
# A node answers nothing during a transition, so the wait for it is longer. A camera may have to be reset.
_TRANSITION_S = 90.0
_INTERRUPTED_STATUS = 130


class Connection:
    def __init__(self, node: Node, stop: Stop) -> None:
        self.node, self._stop = node, stop
        self.health: dict[str, NodeHealth] = {}
        """The latest heartbeat of each lifecycle node."""
        self._in_transition_s: dict[str, float] = {}
        node.create_subscription(NodeHealth, HEALTH_TOPIC, self._on_health, qos.HEALTH)

    def wait(self, condition: Callable[[], object], timeout_s: float = DISCOVERY_S) -> bool:
        """Whether the condition came true in time. Ctrl+C ends the command."""
        deadline_s = time.monotonic() + timeout_s
        while not (met := condition()) and time.monotonic() < deadline_s:
            self._end_if_interrupted()
            time.sleep(0.01)
        return bool(met)

    def full_name(self, name: str) -> str:
        return f"{self.node.get_namespace().rstrip('/')}/{name}"

    def find(self, typed: str, *, lifecycle: bool = False) -> str:
        """The short name of the rig's node that a person typed, with or without its namespace."""
        name = ("/" + typed.lstrip("/")).removeprefix(self.full_name("")).lstrip("/")

        def names() -> set[str]:
            graph = () if lifecycle else self.node.get_node_names_and_namespaces()
            in_namespace = {each for each, namespace in graph if namespace == self.node.get_namespace()}
            return (in_namespace | self.health.keys()) - {self.node.get_name()}

        if self.wait(lambda: name in names()):
            return name
        kind = "lifecycle node" if lifecycle else "node"
        if not (known := names()) or name == RECORDER_NODE:
            raise Refusal(unanswered("recorder" if name == RECORDER_NODE else kind))
        raise Refusal(f"no {kind} is named {typed!r} in {rig_location()}; there are {', '.join(sorted(known))}")

    def call(self, name: str, service: str, service_type: Any, **fields: Any) -> Any:
        """The reply of the node that `find` has named."""
        client = self.node.create_client(service_type, f"{name}/{service}")
        found = self.wait(lambda: self._load_command(name) or client.service_is_ready())
        if command := self._load_command(name):
            raise Refusal(f"{name} was unloaded by hand; load it with: {command}")
        if not found:
            raise Refusal(f"{name} does not offer the service {service}; see `act status`")
        started_s = time.monotonic()

        def give_up() -> bool:
            free_since_s = max(started_s, self._in_transition_s.get(name, started_s))
            return self._stop.is_set() or time.monotonic() - free_since_s > _ANSWER_S

        reply = ask(client, service_type.Request(**fields), _TRANSITION_S, give_up)
        self._end_if_interrupted()
        if reply is None:
            raise Refusal(f"{name} has not answered, and may still carry the request out; see `act status`")
        return reply

    def get_parameters(self, name: str, keys: Sequence[str]) -> dict[str, Any]:
        values = self.call(name, "get_parameters", GetParameters, names=keys).values
        if len(values) != len(keys):
            raise Refusal(f"{name} gives no value for one of {', '.join(keys)}")
        return {key: parameter_value_to_python(value) for key, value in zip(keys, values, strict=True)}

    def set_parameters(self, name: str, values: Mapping[str, Any]) -> None:
        """All or none. The node's reason for refusing is raised."""
        parameters = [Parameter(key, value=value).to_parameter_msg() for key, value in values.items()]
        result = self.call(name, "set_parameters_atomically", SetParametersAtomically, parameters=parameters).result
        if not result.successful:
            raise Refusal(result.reason)

    def _load_command(self, name: str) -> str:
        health = self.health.get(name)
        return str(health.details[0].value) if health and health.state == UNLOADED else ""

    def _end_if_interrupted(self) -> None:
        if self._stop.is_set():
            raise SystemExit(_INTERRUPTED_STATUS)

    def _on_health(self, health: NodeHealth) -> None:
        if health.state_id >= State.TRANSITION_STATE_CONFIGURING:
            self._in_transition_s[health.node] = time.monotonic()
        # A new dictionary, because another thread reads it.
        self.health = {**self.health, health.node: health}


@contextmanager
def connect(command: str) -> Iterator[Connection]:
    """`command` names this process's node."""
    with ros_command() as stop:
        connection = Connection(Node(f"act_{command}_{os.getpid()}", start_parameter_services=False), stop)
        with spinning(connection.node):
            yield connection
