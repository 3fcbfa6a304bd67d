"""A managed node's heartbeat."""

import threading
from collections.abc import Callable, Iterable

from act_lifecycle_msgs.msg import NodeHealth
from rclpy.node import Node

from act_lifecycle.interfaces.names import HEALTH_TOPIC
from act_lifecycle.interfaces.qos import HEALTH

PERIOD_S = 0.2


class Heartbeat:
    """Publishes from a thread of its own, so that a slow transition does not look like a dead process."""

    def __init__(self, node: Node, describe: Callable[[], Iterable[NodeHealth]]) -> None:
        # Node's own method: a lifecycle publisher would be silent unless active.
        self._publisher = Node.create_publisher(node, NodeHealth, HEALTH_TOPIC, HEALTH)
        self._describe = describe
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name=f"{node.get_name()}-health", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def beat_now(self) -> None:
        self._wake.set()

    def close(self) -> None:
        """Send the final state, then stop."""
        self._closing = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(timeout=2.0)

    def _run(self) -> None:
        while True:
            self._wake.wait(PERIOD_S)
            self._wake.clear()
            last = self._closing
            for health in self._describe():
                self._publisher.publish(health)
            if last:
                return
