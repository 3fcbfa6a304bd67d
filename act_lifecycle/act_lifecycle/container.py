"""One process for several managed nodes, so that they can pass data by reference."""

import argparse
import gc
import pkgutil
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from rclpy.parameter import Parameter
from rclpy.utilities import remove_ros_args

from act_lifecycle.log_relay import relay_output
from act_lifecycle.nodes.managed_node import ManagedNode
from act_lifecycle.nodes.persistent_values import PersistentValues
from act_lifecycle.priority import Priority, prioritise_process
from act_lifecycle.process import ros_process
from act_lifecycle.spinning import Spinner

# Long enough for an episode that is being saved to reach a slow disk.
_STOP_DEADLINE_S = 10.0
# A subscriber drops a message that it has not yet read when it learns that the publisher is gone.
_LINGER_S = 0.15


class Component:
    """A node with a thread and executor of its own, so that its slow transitions block no neighbour."""

    def __init__(self, node: ManagedNode[Any]) -> None:
        self.node = node
        self._spinner = Spinner(node)
        self._thread = threading.Thread(target=self._serve, name=f"{node.get_name()}-executor", daemon=True)
        node.heartbeat.start()
        self._thread.start()

    def close(self) -> None:
        """Shut the node down from whatever state it is in, and destroy it."""
        self.node.stopping.set()
        self._spinner.end()
        self._thread.join(_STOP_DEADLINE_S)
        if self._thread.is_alive():
            self.node.get_logger().error(f"did not shut down within {_STOP_DEADLINE_S:g} s; abandoning it")
        else:
            time.sleep(_LINGER_S)
            self.node.destroy_node()

    def _serve(self) -> None:
        while not self._spinner.ended.is_set():
            try:
                self._spinner.spin()
            except Exception as error:
                # The node must go on answering, or the manager could neither deactivate nor restore it.
                self.node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)
                self.node.latch_fault(f"{type(error).__name__}: {error}")
                self._spinner.ended.wait(0.01)
        if self.node.state_label != "finalized":
            self.node.trigger_shutdown()


def _make_node(component: str, shared: dict[str, object], remember_in: Path | None) -> ManagedNode[Any]:
    name, _, class_name = component.partition("=")
    # Otherwise, after a respawn, episodes would go to the old task's folder with no warning.
    remembered = remember_in and PersistentValues(remember_in / f"{name}.changes.json")
    overrides = [Parameter(key, value=value) for key, value in remembered.values.items()] if remembered else []
    node: ManagedNode[Any] = pkgutil.resolve_name(class_name)(name, shared, parameter_overrides=overrides)
    if remembered:
        node.on_parameters_changed = remembered.remember
    return node


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("components", nargs="+", metavar="NAME=MODULE:CLASS", help="they stop in the reverse order")
    parser.add_argument("--remember", type=Path, metavar="DIR", help="keep parameter changes here, for a respawn")
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])

    relay_output()
    # A camera's thread must get the GIL within a millisecond, or its frames are stamped late.
    sys.setswitchinterval(0.001)
    with ros_process() as stop:
        shared: dict[str, object] = {}
        nodes = [_make_node(component, shared, arguments.remember) for component in arguments.components]
        # A full collection of everything imported so far would pause every thread for 10 ms.
        gc.freeze()
        # On a busy computer, one frame that waits for a core would cost the whole episode.
        prioritise_process(Priority.CONTAINER)
        components = [Component(node) for node in nodes]
        awaited = [node for node in nodes if not node.on_demand] or nodes
        while not stop.is_set() and any(node.state_label != "finalized" for node in awaited):
            time.sleep(0.02)
        # All at once, so that one node's end is not mistaken for a fault by another.
        for node in nodes:
            node.stopping.set()
        for component in reversed(components):
            component.close()


if __name__ == "__main__":
    main()
