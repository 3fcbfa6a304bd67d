"""The monitor's process. It only subscribes: the rules are in `board`."""

import sys
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

from act_lifecycle_msgs.msg import ActControlSample, NodeHealth
from rclpy.node import Node
from sensor_msgs.msg import Image

from act_camera_lifecycle.topics import preview_topic
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.names import HEALTH_TOPIC, relative
from act_lifecycle.interfaces.recorder_status import RecorderStatus
from act_lifecycle.interfaces.status_watcher import subscribe_to_status
from act_lifecycle.process import ros_process
from act_lifecycle.spinning import spin_until
from act_tools.monitor.board import Board, Health
from act_tools.monitor.hub import Hub, Pictures
from act_tools.monitor.server import Server
from act_tools.monitor.settings import Plan

_TICK_S = 0.2


class MonitorNode(Node):
    def __init__(self, plan: Plan, hub: Hub, pictures: Pictures) -> None:
        super().__init__("act_monitor", start_parameter_services=False)
        self._plan, self._hub, self._pictures = plan, hub, pictures
        self._cues: list[str] = []
        self._previews: list[Any] = []
        self._board = Board(plan.recorder, list(plan.topic_prefixes), plan.monitor.goal, self._cues.append)
        subscribe_to_status(self, self._on_status, plan.status_topic)
        self.create_subscription(ActControlSample, relative(plan.sample_topic), self._on_sample, qos.SAMPLES)
        self.create_subscription(NodeHealth, HEALTH_TOPIC, self._on_health, qos.HEALTH)
        self.create_timer(_TICK_S, self._tick)

    def _on_status(self, status: RecorderStatus) -> None:
        self._board.on_status(status, time.monotonic())
        self._send()

    def _on_sample(self, sample: ActControlSample) -> None:
        self._board.on_sample(sample, time.monotonic())
        if self._cues:
            self._send()

    def _on_health(self, message: NodeHealth) -> None:
        details = {pair.key: pair.value for pair in message.details}
        self._board.on_health(message.node, Health(message.state, message.fault, details, time.monotonic()))

    def _on_preview(self, camera: str, image: Image) -> None:
        self._pictures.put(camera, (image.width, image.height), bytes(image.data), time.monotonic())

    def _tick(self) -> None:
        self._board.tick(time.monotonic())
        self._send()
        # A camera publishes only while it has a subscriber, so with no page it does no work for us.
        if not self._pictures.wanted(time.monotonic()):
            while self._previews:
                self.destroy_subscription(self._previews.pop())
        elif not self._previews:
            self._previews = [
                self.create_subscription(Image, preview_topic(name, prefix), partial(self._on_preview, name), 1)
                for name, prefix in self._plan.topic_prefixes.items()
            ]

    def _send(self) -> None:
        now_s = time.monotonic()
        self._hub.send({"sent_s": now_s, "cues": self._cues, **self._board.view(now_s)})
        self._cues.clear()


def main() -> None:
    plan = Plan.model_validate_json(Path(sys.argv[1]).read_bytes())
    hub, pictures = Hub(), Pictures(plan.topic_prefixes)
    with ros_process() as stop, Server(plan.monitor, hub, pictures) as server:
        node = MonitorNode(plan, hub, pictures)
        threading.Thread(target=server.serve_forever, name="http", daemon=True).start()
        node.get_logger().info(f"open {plan.monitor.url} and click it once for sound")
        spin_until(node, stop)
        server.shutdown()
        node.destroy_node()


if __name__ == "__main__":
    main()
