"""Finds a running teleop, whatever its robot."""

from rclpy.node import Node

from act_lifecycle.interfaces.discovery import discover_arms
from act_lifecycle.interfaces.names import ArmNames


def running_arms(node: Node, side: str) -> list[ArmNames]:
    """The arms on that side whose samples the node has discovered so far. Never waits."""
    return [arm for arm in discover_arms(node) if arm.side == side]
