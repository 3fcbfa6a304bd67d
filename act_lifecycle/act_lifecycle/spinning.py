"""Serving a node's callbacks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from act_lifecycle.process import Stop


def spin_until(node: Node, stop: Stop | threading.Event, poll_period_s: float = 0.05) -> None:
    """Serve one node on this thread."""
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    try:
        while not stop.is_set():
            executor.spin_once(timeout_sec=poll_period_s)
    finally:
        executor.remove_node(node)
        executor.shutdown(timeout_sec=1.0)


class Spinner:
    """Spins a node until `end` wakes it. It avoids polling: each poll holds the GIL for a third of a cycle's work."""

    def __init__(self, node: Node) -> None:
        self.ended = threading.Event()
        self._node = node
        self._wake = node.create_guard_condition(lambda: None)

    def spin(self) -> None:
        spin_until(self._node, self.ended, 2.0)

    def end(self) -> None:
        """From any thread."""
        self.ended.set()
        self._wake.trigger()


@contextmanager
def spinning(node: Node) -> Iterator[Node]:
    """Serve the node from a thread of its own inside the block, and then destroy it."""
    spinner = Spinner(node)
    thread = threading.Thread(target=spinner.spin, name="spin", daemon=True)
    thread.start()
    try:
        yield node
    finally:
        spinner.end()
        thread.join(5.0)
        node.destroy_node()
