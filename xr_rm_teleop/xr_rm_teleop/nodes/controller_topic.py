"""Packets as XrController messages, on one topic for each hand."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from act_lifecycle_msgs.msg import XrController
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from act_lifecycle.interfaces.names import controller_topic
from act_lifecycle.polling import PolledSubscription
from xr_rm_teleop.input.packet import Packet

HANDS = ("left", "right")
_DEPTH = 32


def set_pose(message: Any, position: Sequence[float], quaternion: Sequence[float]) -> None:
    point, orientation = message.position, message.orientation
    point.x, point.y, point.z = position
    orientation.x, orientation.y, orientation.z, orientation.w = quaternion


class ControllerWriter:
    def __init__(self, node: Node, hand: str) -> None:
        self._publisher = node.create_publisher(XrController, controller_topic(hand), _DEPTH)
        self._message = XrController(hand=hand)
        self._message.header.frame_id = "xr_origin"

    def publish(self, packet: Packet, wall_ns: int) -> None:
        message = self._message
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(wall_ns, 1_000_000_000)
        message.grip, message.trigger = packet.grip, packet.trigger
        message.primary, message.secondary = packet.primary, packet.secondary
        message.axis = np.array(packet.axis, dtype=np.float32)
        set_pose(message.pose, packet.position, packet.quaternion)
        message.stamp_ns = packet.stamp_ns
        self._publisher.publish(message)


class ControllerReader:
    """Polled by the control thread."""

    def __init__(self, node: Node, hand: str, max_age_s: float) -> None:
        self._hand, self._max_age_ns = hand, max_age_s * 1e9
        profile = QoSProfile(depth=_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscription = PolledSubscription(node, XrController, controller_topic(hand), profile)

    def take(self) -> Iterator[Packet]:
        """What has arrived since the last call, unchecked."""
        for message, sent_ns in self._subscription.take():
            age_ns = max(time.time_ns() - sent_ns, 0)
            if age_ns > self._max_age_ns:
                continue  # it queued while this process was held up
            point, orientation = message.pose.position, message.pose.orientation
            yield Packet(
                hand=self._hand,
                grip=message.grip,
                trigger=message.trigger,
                primary=message.primary,
                secondary=message.secondary,
                axis=tuple(message.axis.tolist()),
                position=(point.x, point.y, point.z),
                quaternion=(orientation.x, orientation.y, orientation.z, orientation.w),
                stamp_ns=message.stamp_ns,
                arrived_ns=time.monotonic_ns() - age_ns,
            )
