"""One process for several managed nodes, so that they can pass data by reference."""

import argparse
import gc
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from act_lifecycle.composition.host import ComponentHost
from act_lifecycle.interfaces.names import CONTAINER_NODE
from act_lifecycle.log_relay import relay_output
from act_lifecycle.priority import Priority, prioritise_process
from act_lifecycle.process import ros_process
from act_lifecycle.spinning import spinning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("components", nargs="+", metavar="NAME=MODULE:CLASS", help="they stop in the reverse order")
    parser.add_argument(
        "--remember", type=Path, metavar="DIR", help="keep parameter changes, loads and unloads here, for a respawn"
    )
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])

    relay_output()
    # A camera's thread must get the GIL within a millisecond, or its frames are stamped late.
    sys.setswitchinterval(0.001)
    with ros_process() as stop:
        node = Node(CONTAINER_NODE, start_parameter_services=False)
        host = ComponentHost(node, arguments.components, arguments.remember)
        if find_spec("composition_interfaces"):
            from act_lifecycle.composition.services import ComponentServices

            ComponentServices(node, host)
        # A full collection of everything imported so far would pause every thread for 10 ms.
        gc.freeze()
        # On a busy computer, one frame that waits for a core would cost the whole episode.
        prioritise_process(Priority.CONTAINER)
        host.start()
        with spinning(node):
            while not stop.is_set() and not host.finished:
                time.sleep(0.02)
            host.close()


if __name__ == "__main__":
    main()
