"""`act status`: what a running rig is doing, from what it already publishes."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import rclpy
from act_lifecycle_msgs.msg import ActControlSample
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from act_dataset.gripper import GripperTracker, state_text
from act_lifecycle.dds import unanswered
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.discovery import discover_arms
from act_lifecycle.interfaces.names import DIAGNOSTICS_TOPIC, HEALTH_TOPIC, ArmNames
from act_lifecycle.management.diagnostics import SUMMARY
from act_lifecycle.process import ros_command

_DISCOVERY_S = 4.0
_MEASURE_S = 0.6  # for the rate, and to tell fingers that hold from fingers that move
_SEARCH_PERIOD_S = 0.1
_ACTIVITIES = {
    Source.NONE: "holding",
    Source.OPERATOR: "following the operator",
    Source.REPLAY: "replaying",
    Source.POLICY: "running a policy",
    Source.HOMING: "homing",
}


def status() -> int:
    """0 if every arm is ready and, where there is a recorder, recording is available."""
    with ros_command() as stop:
        node = Node(f"act_status_{os.getpid()}")
        arms: dict[str, deque[ActControlSample]] = {}
        subscribed: set[ArmNames] = set()
        diagnosed: list[DiagnosticStatus] = []

        def on_sample(sample: ActControlSample) -> None:
            arms.setdefault(sample.arm, deque(maxlen=200)).append(sample)

        def on_diagnostics(message: DiagnosticArray) -> None:
            if message.status and message.status[0].name == SUMMARY:  # others may use the topic too
                diagnosed[:] = message.status

        def subscribe_to_new_arms() -> None:
            for names in set(discover_arms(node)) - subscribed:
                node.create_subscription(ActControlSample, names.sample_topic, on_sample, qos.SAMPLES)
                subscribed.add(names)

        node.create_timer(_SEARCH_PERIOD_S, subscribe_to_new_arms)
        node.create_subscription(DiagnosticArray, DIAGNOSTICS_TOPIC, on_diagnostics, 10)
        started_s = time.monotonic()
        while not stop.is_set() and time.monotonic() - started_s < _DISCOVERY_S:
            rclpy.spin_once(node, timeout_sec=0.05)
            # Processes are discovered one by one, so only a whole rig ends the wait: two arms, or one and a manager.
            whole_rig = len(arms) >= (1 if diagnosed else 2)
            measured = [samples for samples in arms.values() if _span_s(samples) >= _MEASURE_S]
            if whole_rig and len(measured) >= len(subscribed):
                break
        unmanaged = not diagnosed and node.count_publishers(HEALTH_TOPIC) > 0
        node.destroy_node()

    if not (arms or diagnosed or unmanaged):
        raise Refusal(unanswered("rig"))
    rows = [row for name in sorted(arms) for row in _arm_rows(arms[name])] or [("teleop", "NO SAMPLES")]
    rows += _recording_rows(diagnosed) if diagnosed else [(SUMMARY, "NO MANAGER" if unmanaged else "off")]
    width = max(len(name) for name, _ in rows)
    print("\n".join(f"{name:{width}}  {text}" for name, text in rows))
    arms_ready = arms and not any(samples[-1].control_fault for samples in arms.values())
    return 0 if arms_ready and not unmanaged and all(each.level == DiagnosticStatus.OK for each in diagnosed) else 1


def _span_s(samples: Sequence[ActControlSample]) -> float:
    return float(samples[-1].control_monotonic_ns - samples[0].control_monotonic_ns) / 1e9


def _arm_rows(samples: Sequence[ActControlSample]) -> Iterator[tuple[str, str]]:
    first, last = samples[0], samples[-1]
    span_s = _span_s(samples)
    rate_hz = (last.control_seq - first.control_seq) / span_s if span_s else 0.0
    tracker = GripperTracker()
    for sample in samples:
        tracker.update_from(sample)
    gripper = state_text(tracker.state, last.gripper_state) if last.gripper_initialised else "not initialised"
    ages_s = (last.right_input_age_s, last.left_input_age_s)
    driving, other = ("live" if age_s <= last.input_timeout_s else "silent" for age_s in ages_s)
    yield last.arm, f"FAULT: {last.fault}" if last.control_fault else _ACTIVITIES[Source(last.source)]
    if last.obstacle:
        yield "", f"held back: {last.obstacle}"
    yield "", f"{rate_hz:.1f} Hz; gripper {gripper}; its controller {driving}, the other {other}"


def _label(key: str) -> str:
    """A health detail's key, in words for people."""
    return "episodes left" if key == "takes_left" else key.replace("_", " ")


def _recording_rows(diagnosed: Iterable[DiagnosticStatus]) -> Iterator[tuple[str, str]]:
    summary, *nodes = diagnosed
    yield SUMMARY, summary.message if summary.level == DiagnosticStatus.OK else f"UNAVAILABLE: {summary.message}"
    for node in nodes:
        values = {_label(pair.key): pair.value for pair in node.values if pair.value}
        last_fault = values.pop("last fault", "")
        yield node.name, "; ".join([values.pop("state"), *(f"{key} {value}" for key, value in values.items())])
        if last_fault:
            yield "", f"last fault: {last_fault}"
