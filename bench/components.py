"""How long loading or unloading a component keeps the container's other threads waiting for the GIL."""

import gc
import statistics
import sys
import threading
import time

from rclpy.node import Node

from act_lifecycle.composition.host import ComponentHost
from act_lifecycle.priority import Priority, prioritise_process, prioritise_thread
from act_lifecycle.process import ros_process

COMPONENTS = (
    "camera=act_camera_lifecycle.node:CameraNode",
    "recorder=act_recorder_lifecycle.node:RecorderNode",
    "policy=act_policy_lifecycle.inference.node:PolicyNode",
)
REPEATS = 10
SLEEP_S = 0.001


def longest_wait_ms(action, *arguments):
    """Of a thread that, like a camera's, wakes while the action runs."""
    waits_s, done = [0.0], threading.Event()

    def wake():
        prioritise_thread(Priority.CAPTURE)
        while not done.is_set():
            due_s = time.monotonic() + SLEEP_S
            time.sleep(SLEEP_S)
            waits_s.append(time.monotonic() - due_s)

    thread = threading.Thread(target=wake)
    thread.start()
    action(*arguments)
    done.set()
    thread.join()
    return 1e3 * max(waits_s)


def main():
    sys.setswitchinterval(0.001)  # as in the container
    with ros_process():
        host = ComponentHost(Node("container"), COMPONENTS, None)
        gc.freeze()
        prioritise_process(Priority.CONTAINER)
        host.start()
        for unique_id, component in enumerate(COMPONENTS, 1):
            name, _, class_path = component.partition("=")
            plugin = (class_path.partition(".")[0], class_path.partition(":")[2])
            waits_ms = {"unload": [], "load": []}
            for _ in range(REPEATS):
                waits_ms["unload"].append(longest_wait_ms(host.unload, unique_id))
                waits_ms["load"].append(longest_wait_ms(host.load, *plugin, name, {}))
            for step, values in waits_ms.items():
                print(f"{name} {step}: median {statistics.median(values):.1f} ms, longest {max(values):.1f} ms")
        host.close()


if __name__ == "__main__":
    main()
