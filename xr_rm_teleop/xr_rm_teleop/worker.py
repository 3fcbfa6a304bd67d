"""Runs a node's loops on threads of their own, while the main thread serves its parameters."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from rclpy.node import Node

from act_lifecycle.process import Stop, spin_until


def run_beside(node: Node, stop: Stop, *loops: Callable[[], None]) -> None:
    """Each loop runs until `stop`. One that ends or raises stops the rest, and its exception is raised here."""
    with ThreadPoolExecutor(len(loops)) as threads:
        running = [threads.submit(loop) for loop in loops]
        for future in running:
            future.add_done_callback(lambda _future: stop.set())
        try:
            spin_until(node, stop)
        finally:
            stop.set()
    for future in running:
        future.result()
