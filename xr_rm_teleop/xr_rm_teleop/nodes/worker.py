"""Runs a node's loops and its callbacks, each on a thread of its own."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from rclpy.node import Node

from act_lifecycle.process import Stop
from act_lifecycle.spinning import Spinner


def run_threads(node: Node, stop: Stop, *loops: Callable[[], None]) -> None:
    """Each loop runs until `stop`. One that ends or raises stops the rest, and its exception is raised here."""
    spinner = Spinner(node)
    with ThreadPoolExecutor(len(loops) + 1) as threads:
        running = [threads.submit(loop) for loop in (*loops, spinner.spin)]
        for future in running:
            future.add_done_callback(lambda _future: stop.set())
        while not stop.is_set():
            time.sleep(0.05)  # signal handlers run only on this thread
        spinner.end()
    for future in running:
        future.result()
    node.destroy_node()
