"""The test's own ROS node: it watches and commands others as a person's tools would."""

import gc
import threading
import time
from collections import deque

import rclpy
from act_lifecycle_msgs.msg import NodeHealth
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.names import HEALTH_TOPIC
from act_lifecycle.spinning import spin_until
from isolation import wait_for


class RosPeer:
    def __init__(self, domain_id, namespace=""):
        # The operator's hands and the emulators are threads of this process. Late in a full run one
        # collection pauses them for longer than teleop's timeouts, which reads as a lost headset.
        self._collecting = gc.isenabled()
        gc.disable()
        self.context = rclpy.Context()
        rclpy.init(context=self.context, domain_id=domain_id)
        self.node = Node("test_peer", context=self.context, namespace=namespace)
        self.health = {}
        self.changes = deque(maxlen=100_000)
        """(time, NodeHealth) for each change of a node's state or fault."""
        self.node.create_subscription(NodeHealth, HEALTH_TOPIC, self._on_health, qos.HEALTH)
        self._clients = {}
        self._chores = deque()
        self._chore_waiting = self.node.create_guard_condition(lambda: self._chores.popleft()())
        self._done = threading.Event()
        self._thread = threading.Thread(target=spin_until, args=(self.node, self._done))
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join(5)
        self.node.destroy_node()
        self.context.shutdown()
        if self._collecting:
            gc.enable()

    def drop(self, subscription):
        """Destroy it on the executor's thread: from any other, that races with the executor."""
        self.run_on_executor(lambda: self.node.destroy_subscription(subscription))

    def run_on_executor(self, chore):
        done = threading.Event()
        self._chores.append(lambda: (chore(), done.set()))
        self._chore_waiting.trigger()
        assert done.wait(10)

    def collect(self, message_type, topic, profile, keep=100_000):
        messages = deque(maxlen=keep)
        self.node.create_subscription(message_type, topic, lambda message: messages.append(message), profile)
        return messages

    def state(self, name):
        return self.health[name].state if name in self.health else None

    def details(self, name):
        return {pair.key: pair.value for pair in self.health[name].details}

    def wait_for_state(self, name, state, timeout_s=30.0):
        wait_for(lambda: self.state(name) == state, f"{name} to be {state}", timeout_s)

    def call(self, service_type, name, request, boot_id=0):
        # A client's first requests to a respawned server are lost, so each boot gets a new client.
        if (name, boot_id) not in self._clients:
            self._clients[name, boot_id] = self.node.create_client(service_type, name)
            assert self._clients[name, boot_id].wait_for_service(20), f"no service {name}"
        future = self._clients[name, boot_id].call_async(request)
        wait_for(future.done, f"a reply from {name}")
        return future.result()

    def transition(self, name, label_or_id):
        wanted = Transition(label=label_or_id) if isinstance(label_or_id, str) else Transition(id=label_or_id)
        request = ChangeState.Request(transition=wanted)
        return self.call(ChangeState, f"{name}/change_state", request, self._boot_id(name)).success

    def set_parameter(self, name, key, value):
        request = SetParameters.Request(parameters=[Parameter(key, value=value).to_parameter_msg()])
        return self.call(SetParameters, f"{name}/set_parameters", request, self._boot_id(name)).results[0]

    def _boot_id(self, name):
        return wait_for(lambda: self.health.get(name), f"a heartbeat of {name}").boot_id

    def _on_health(self, health):
        earlier, self.health[health.node] = self.health.get(health.node), health
        if not earlier or (earlier.state, earlier.fault) != (health.state, health.fault):
            self.changes.append((time.monotonic(), health))
