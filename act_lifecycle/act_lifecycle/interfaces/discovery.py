"""Finds one rig's topics and arms in the ROS graph, whatever robots they are."""

from rclpy.node import Node

from act_lifecycle.interfaces.names import ArmNames
from act_lifecycle.namespace import running_namespaces


def published_topics(node: Node) -> list[str]:
    """The topics in the node's namespace that have a publisher, as sorted relative names. No other rig's are listed."""
    own = node.get_namespace().rstrip("/") + "/"
    rigs = (f"{namespace}/" for namespace in running_namespaces(node.context.get_domain_id()))
    nested = tuple(rig for rig in rigs if rig != own and rig.startswith(own))
    return sorted(
        topic.removeprefix(own)
        for topic, _types in node.get_topic_names_and_types()
        if topic.startswith(own) and not topic.startswith(nested) and node.count_publishers(topic)
    )


def discover_arms(node: Node) -> list[ArmNames]:
    """The rig's arms that publish samples, sorted by name. A new node learns of them over a few seconds."""
    return [arm for topic in published_topics(node) if (arm := ArmNames.from_sample_topic(topic))]
