"""How long a camera's topics keep the other threads of its process waiting: `./run python bench/camera_topics.py`."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from act_camera_lifecycle.driver import CameraInfo, Frame
from act_camera_lifecycle.settings import CameraSettings
from act_camera_lifecycle.topics import CameraTopics
from act_lifecycle.process import ros_process
from act_lifecycle.spinning import spin_until

sys.path.append(str(Path(__file__).parents[1] / "test" / "support"))
from isolation import claim_domain, wait_for

FRAMES = 150


def subscribe():
    with ros_process() as stop:
        node, stamps = Node("viewer"), []
        node.create_subscription(Image, "/top/color/image_raw", lambda image: stamps.append(image.header.stamp), 10)
        spin_until(node, stop)
        print(f"the reading subscriber received {len(stamps)} of {FRAMES}")


def measure(label, topics):
    """After each frame this thread sleeps in 1 ms steps, and keeps its worst lateness."""
    image, late_ms = np.zeros((480, 640, 3), np.uint8), []
    for number in range(FRAMES):
        ticks_ns = [time.monotonic_ns()]
        topics.offer(Frame(image, number, 0.0, ticks_ns[0]))
        while ticks_ns[-1] - ticks_ns[0] < 33e6:
            time.sleep(0.001)
            ticks_ns.append(time.monotonic_ns())
        late_ms.append(np.diff(ticks_ns).max() / 1e6 - 1)
    print(f"{label}: median {np.median(late_ms):.1f} ms, p99 {np.percentile(late_ms, 99):.1f} ms", flush=True)


def main():
    sys.setswitchinterval(0.001)  # as in the container
    with ros_process(), ExitStack() as undo:
        node = Node("top")
        topics = CameraTopics(node, CameraSettings(serial="1", model="x"), CameraInfo("1", "x", 640, 480, 30), undo)
        measure("no subscriber", topics)
        for label in ("a reading subscriber", "a frozen subscriber"):
            with subprocess.Popen([sys.executable, __file__, "subscribe"]) as viewer:
                try:
                    wait_for(lambda: node.count_subscribers("/top/color/image_raw"), "the subscriber")
                    time.sleep(0.5)
                    if "frozen" in label:
                        viewer.send_signal(signal.SIGSTOP)
                    measure(label, topics)
                finally:
                    viewer.send_signal(signal.SIGKILL if "frozen" in label else signal.SIGTERM)
            if "reading" in label:
                wait_for(lambda: not node.count_subscribers("/top/color/image_raw"), "it to leave")


if __name__ == "__main__":
    if sys.argv[1:]:
        subscribe()
    else:
        with claim_domain() as domain_id:
            os.environ["ROS_DOMAIN_ID"] = str(domain_id)
            main()
