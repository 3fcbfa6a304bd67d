"""Finds a running teleop, whatever its robot."""

from rclpy.node import Node

from act_lifecycle.interfaces.names import ArmNames


def running_arms(node: Node, side: str) -> list[ArmNames]:
    """The arms on that side whose samples the node has discovered so far. Never waits."""
    arms = (ArmNames.from_sample_topic(topic) for topic, _types in node.get_topic_names_and_types())
    return [arm for arm in arms if arm and arm.side == side and node.count_publishers(arm.sample_topic)]
