"""A running rig owns its devices, so they are judged from what it publishes."""

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence

import rclpy
from act_lifecycle_msgs.msg import ActControlSample, NodeHealth, XrController
from rclpy.node import Node

from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.names import HEALTH_TOPIC, RECORDER_NODE, controller_topic, relative
from act_lifecycle.process import ros_command
from act_tools.doctor.headset import Arrival, judge_arrivals
from act_tools.doctor.line import Line
from xr_rm_teleop.nodes.controller_topic import HANDS

_DISCOVERY_S = 4.0


def check_running(sample_topic: str, nodes: Sequence[str], listen_s: float, timeout_s: float) -> Iterator[Line]:
    samples: deque[ActControlSample] = deque(maxlen=1000)
    health: dict[str, NodeHealth] = {}
    packets: list[Arrival] = []
    began_s = 0.0

    def on_sample(sample: ActControlSample) -> None:  # rclpy refuses a built-in method as a callback
        samples.append(sample)

    def on_packet(message: XrController) -> None:
        # The receiver's stamp, so that a delay in this process is not taken for a stall.
        packets.append((message.header.stamp.sec + message.header.stamp.nanosec / 1e9 - began_s, message.hand))

    with ros_command() as stop:
        node = Node(f"act_doctor_{os.getpid()}")
        node.create_subscription(ActControlSample, relative(sample_topic), on_sample, qos.SAMPLES)
        node.create_subscription(NodeHealth, HEALTH_TOPIC, lambda each: health.update({each.node: each}), qos.HEALTH)
        for hand in HANDS:
            node.create_subscription(XrController, controller_topic(hand), on_packet, qos.SAMPLES)
        end_s = time.monotonic() + _DISCOVERY_S
        while time.monotonic() < end_s and not (stop.is_set() or (samples and health.keys() >= set(nodes))):
            rclpy.spin_once(node, timeout_sec=0.05)
        packets.clear()
        began_s, end_s = time.time(), time.monotonic() + listen_s
        while time.monotonic() < end_s and not stop.is_set():
            rclpy.spin_once(node, timeout_sec=0.05)
        node.destroy_node()
        if stop.is_set():
            raise KeyboardInterrupt

    yield _arm(samples, sample_topic)
    yield from (_node(name, health.get(name)) for name in nodes)
    yield judge_arrivals(packets, listen_s, timeout_s)


def _arm(samples: Sequence[ActControlSample], topic: str) -> Line:
    if len(samples) < 2:
        return Line("FAIL", "arm", f"no samples on {topic}; check --rig, or see teleop's log and restart the rig")
    first, last = samples[0], samples[-1]
    name = f"{'simulated ' if last.simulated else ''}{last.arm}"
    if last.control_fault:
        return Line("FAIL", "arm", f"{name}: {last.fault}")
    rate_hz = (last.control_seq - first.control_seq) * 1e9 / (last.control_monotonic_ns - first.control_monotonic_ns)
    age_ms = max(sample.feedback_age_s for sample in samples) * 1000
    return Line("ok", "arm", f"{name}, control at {rate_hz:.0f} Hz, feedback at most {age_ms:.0f} ms old")


def _node(name: str, health: NodeHealth | None) -> Line:
    check = "recorder" if name == RECORDER_NODE else name
    if health is None:
        return Line("FAIL", check, "is not running; start the rig with recording on, or see its log")
    if health.fault or health.state != "active":
        return Line("FAIL", check, health.fault or f"is {health.state}; `act status` says what it waits for")
    shown = (f"{pair.key} {pair.value}" for pair in health.details if pair.key in ("model", "serial", "fps", "status"))
    return Line("ok", check, ", ".join(["active", *shown]))
