"""The status topic, which speaks in every lifecycle state."""

from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import String

from act_lifecycle.interfaces.qos import LATCHED

_RESULTS = ("SAVED", "REJECTED", "DISCARDED")
_RESULT_ACK_WAIT = Duration(nanoseconds=30_000_000)


class StatusPublisher:
    """Publishes `STATE` or `STATE: detail`, and logs it."""

    def __init__(self, node: Node, topic: str) -> None:
        # Node's own method: a lifecycle publisher would be silent unless active.
        self._publisher = Node.create_publisher(node, String, topic, LATCHED)
        self._logger = node.get_logger()
        self.text = ""

    def publish(self, state: str, detail: str = "") -> None:
        text = f"{state}: {detail}" if detail else state
        # Retried activations repeat themselves. A second refused B must still be answered.
        if state == "UNAVAILABLE" and text == self.text:
            return
        self.text = text
        self._publisher.publish(String(data=text))
        if state in _RESULTS:
            # Only the newest status is kept, so that a late subscriber never takes an old result for
            # news. This one is about to be replaced: let live subscribers confirm it first.
            self._publisher.wait_for_all_acked(_RESULT_ACK_WAIT)
        if state in ("REJECTED", "UNAVAILABLE") or (state == "IDLE" and detail):
            self._logger.warning(text)
        else:
            self._logger.info(text)
