"""One running node of a container."""

import threading
import time
import traceback
from collections.abc import Sequence
from typing import Any

from act_lifecycle.nodes.managed_node import ManagedNode
from act_lifecycle.spinning import Spinner

# Long enough for an episode that is being saved to reach a slow disk.
STOP_DEADLINE_S = 10.0
# A subscriber drops a message that it has not yet read when it learns that the publisher is gone.
_LINGER_S = 0.15


class Component:
    """A node with a thread and executor of its own, so that its slow transitions block no neighbour."""

    def __init__(self, node: ManagedNode[Any]) -> None:
        self.node = node
        self.unloading = False
        self._spinner = Spinner(node)
        self._thread = threading.Thread(target=self._serve, name=f"{node.get_name()}-executor", daemon=True)
        node.heartbeat.start()
        self._thread.start()

    def close(self) -> None:
        """Shut the node down from whatever state it is in, and destroy it."""
        close_all([self])

    def unload(self) -> bool:
        """Deactivate the node, shut it down and destroy it. False if it is still busy at the deadline."""
        self.unloading = True
        if self.node.state_label not in ("active", "deactivating"):
            self.node.stopping.set()  # ends a warm-up
        if stopped := self.stop():
            _destroy([self])
        return stopped

    def stop(self) -> bool:
        """End the node's thread, which shuts the node down. False if it is still running at the deadline."""
        self._spinner.end()
        self._thread.join(STOP_DEADLINE_S)
        if self._thread.is_alive():
            self.node.get_logger().error(f"did not shut down within {STOP_DEADLINE_S:g} s; abandoning it")
        return not self._thread.is_alive()

    def _serve(self) -> None:
        while not self._spinner.ended.is_set():
            try:
                self._spinner.spin()
            except Exception as error:
                # The node must go on answering, or the manager could neither deactivate nor restore it.
                self.node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)
                self.node.latch_fault(f"{type(error).__name__}: {error}")
                self._spinner.ended.wait(0.01)
        if self.unloading and self.node.state_label == "active":
            self.node.trigger_deactivate()
        if self.node.state_label != "finalized":
            self.node.trigger_shutdown()


def close_all(components: Sequence[Component]) -> None:
    """Shut the nodes down in the order given, and destroy them."""
    # All at once, so that one node's end is not mistaken for a fault by another.
    for component in components:
        component.node.stopping.set()
    _destroy([component for component in components if component.stop()])


def _destroy(components: Sequence[Component]) -> None:
    time.sleep(_LINGER_S)
    for component in components:
        component.node.destroy_node()
