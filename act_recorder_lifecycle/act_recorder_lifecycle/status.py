"""The two status topics: text for people and a message for programs. Both work in every lifecycle state."""

from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import String

from act_lifecycle.interfaces.names import recorder_status_topic, relative
from act_lifecycle.interfaces.qos import LATCHED
from act_lifecycle.interfaces.recorder_status import EpisodeOutcome, RecorderState, RecorderStatus
from act_lifecycle.interfaces.status_message import RecorderStatusMessage, to_message

_OUTCOME_ACK_WAIT = Duration(nanoseconds=30_000_000)


class StatusPublisher:
    """Publishes each status on both topics, and logs it."""

    def __init__(self, node: Node, text_topic: str) -> None:
        # Node's own method: a lifecycle publisher would be silent unless active.
        self._texts = Node.create_publisher(node, String, relative(text_topic), LATCHED)
        self._messages = Node.create_publisher(node, RecorderStatusMessage, recorder_status_topic(text_topic), LATCHED)
        self._logger = node.get_logger()
        self.text = ""

    def publish(self, status: RecorderStatus) -> None:
        unavailable = status.state is RecorderState.UNAVAILABLE
        # Each retried activation fails with the same text. Other repeats matter: each refused B needs its answer.
        if unavailable and status.text == self.text:
            return
        self.text = status.text
        self._messages.publish(to_message(status))
        self._texts.publish(String(data=status.text))
        if status.outcome:
            # Only the newest status is kept, so that a late subscriber never mistakes an old outcome for a new one.
            # This one is about to be replaced, so let the current subscribers acknowledge it first.
            self._messages.wait_for_all_acked(_OUTCOME_ACK_WAIT)
            self._texts.wait_for_all_acked(_OUTCOME_ACK_WAIT)
        if unavailable or status.start_failed or status.outcome is EpisodeOutcome.REJECTED:
            self._logger.warning(status.text)
        else:
            self._logger.info(status.text)
