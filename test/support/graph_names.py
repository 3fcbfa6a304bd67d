"""What each node in the ROS graph publishes, subscribes to, serves and calls. As a script, it prints that as JSON."""

import json
import sys

import rclpy
from rclpy.node import Node

from isolation import wait_for

# ROS gives every node these, whatever its namespace.
_OWNED_BY_ROS = {"/rosout", "/parameter_events"}


def names_by_node(node):
    """{full node name: its topics and services}, without hidden nodes and the asking node."""
    queries = (
        node.get_publisher_names_and_types_by_node,
        node.get_subscriber_names_and_types_by_node,
        node.get_service_names_and_types_by_node,
        node.get_client_names_and_types_by_node,
    )
    graph = {}
    for name, namespace in node.get_node_names_and_namespaces():
        if name != node.get_name() and not name.startswith(("_", "launch_ros")):
            used = {used for query in queries for used, _types in query(name, namespace)}
            graph[f"{namespace.rstrip('/')}/{name}"] = sorted(used - _OWNED_BY_ROS)
    return graph


def wait_for_names(node, *expected):
    """The graph, once it has every expected node, topic and service."""

    def complete():
        graph = names_by_node(node)
        return set(expected) <= {*graph, *(name for names in graph.values() for name in names)} and graph

    return wait_for(complete, f"{expected} in the graph", 40)


def assert_kept_apart(graph, namespace):
    """Nodes in the namespace use no name outside it, and other nodes use no name inside it."""
    for node, names in graph.items():
        inside = node.startswith(f"{namespace}/")
        assert [name for name in names if name.startswith(f"{namespace}/") != inside] == [], node


if __name__ == "__main__":
    rclpy.init()
    print("graph", json.dumps(wait_for_names(Node("graph_reader"), *sys.argv[1:])))
