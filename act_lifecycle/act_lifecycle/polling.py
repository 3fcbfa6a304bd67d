"""A subscription that its owner reads. For each message an executor costs more than a whole control cycle."""

from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile


class _NotForTheExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class PolledSubscription:
    def __init__(self, node: Node, message_type: type, topic: str, profile: QoSProfile) -> None:
        self._node, self._type, self._depth = node, message_type, profile.depth
        self._subscription = node.create_subscription(
            message_type, topic, lambda _message: None, profile, callback_group=_NotForTheExecutor()
        )

    def take(self) -> Iterator[tuple[Any, int]]:
        """What has arrived since the last call, oldest first, each with the Unix time in ns at which it was sent."""
        handle = self._subscription.handle
        for _ in range(self._depth):
            with handle:
                taken = handle.take_message(self._type, False)
            if taken is None:
                return
            yield taken[0], taken[1]["source_timestamp"]

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
