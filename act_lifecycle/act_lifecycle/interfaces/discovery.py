"""Finds the running arms in the ROS graph, whatever robots they are."""

from rclpy.node import Node

from act_lifecycle.interfaces.names import ArmNames


def discover_arms(node: Node) -> list[ArmNames]:
    """The arms whose sample topic has a publisher, sorted by name. A new node learns of them over a few seconds."""
    arms = []
    for topic, _types in sorted(node.get_topic_names_and_types()):
        arm = ArmNames.from_sample_topic(topic)
        if arm and node.count_publishers(topic):
            arms.append(arm)
    return arms
