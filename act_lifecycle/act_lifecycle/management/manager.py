"""The lifecycle manager. It can command nothing in teleop.

SIGINT shuts its nodes down in reverse order. Any other end leaves them as they are, for the next
manager to adopt.
"""

import contextlib
import signal
import time
from pathlib import Path
from typing import Any

import rclpy
from act_lifecycle_msgs.msg import ActControlSample, NodeHealth
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.node import Node

from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.names import DIAGNOSTICS_TOPIC, HEALTH_TOPIC, relative
from act_lifecycle.log_relay import relay_output
from act_lifecycle.management.diagnostics import diagnose
from act_lifecycle.management.settings import ManagerSettings
from act_lifecycle.management.supervision import Report, Supervisor
from act_lifecycle.nodes.parameters import declare_settings, read_settings
from act_lifecycle.nodes.persistent_values import PersistentValues
from act_lifecycle.process import ros_process
from act_lifecycle.spinning import spin_until

_SHUTDOWN_DEADLINE_S = 3.0
_REMINDER_S = 30.0
_START_UP_S = 20.0
# During a restart the nodes pass through many brief states. None of them is the cause.
_TRANSIENT_S = 0.5


class LifecycleManager(Node):
    def __init__(self, **node_options: Any) -> None:
        super().__init__("lifecycle_manager", automatically_declare_parameters_from_overrides=True, **node_options)
        declare_settings(self, ManagerSettings, read_only=True)
        settings = read_settings(self, ManagerSettings)
        self._supervisor = Supervisor(settings)
        self._choices = PersistentValues(Path(settings.choices_file)) if settings.choices_file else None
        for name, state in self._choices.values.items() if self._choices else ():
            self._supervisor.nodes[name].held_in = state
        self._health: dict[str, NodeHealth] = {}
        self._change_state = {
            name: self.create_client(ChangeState, f"{name}/change_state") for name in self._supervisor.nodes
        }
        self._calls: dict[str, Any] = {}
        self._supervising = True
        self._quiet_until_s = time.monotonic() + _START_UP_S
        self._announced: str | None = None
        self._announced_s = 0.0
        self._cause, self._cause_since_s = "", 0.0
        self._diagnostics = self.create_publisher(DiagnosticArray, DIAGNOSTICS_TOPIC, 10)
        self.create_subscription(NodeHealth, HEALTH_TOPIC, self._on_health, qos.HEALTH)
        if settings.sample_topic:
            self._samples = self.create_subscription(
                ActControlSample, relative(settings.sample_topic), self._on_sample, qos.SAMPLES, raw=True
            )
        self.create_timer(0.1, self._supervise)
        self.create_timer(0.5, self._publish_diagnostics)

    def shut_nodes_down(self) -> None:
        """Last stage first. A node that is mid-transition or gone is left to its container."""
        self._supervising = False
        for stage in reversed(self._supervisor.stages):
            waiting = [node for node in stage if node.steady(time.monotonic())]
            for node in waiting:
                self._request(node.name, "shutdown")
            deadline_s = time.monotonic() + _SHUTDOWN_DEADLINE_S
            while any(node.report and node.report.state != "finalized" for node in waiting):
                if time.monotonic() > deadline_s or not all(node.alive(time.monotonic()) for node in waiting):
                    return
                rclpy.spin_once(self, timeout_sec=0.05)

    def _on_sample(self, _message: bytes) -> None:
        # One is enough: the recorder checks that samples stay fresh.
        self._supervisor.samples_seen = True
        self.destroy_subscription(self._samples)

    def _on_health(self, health: NodeHealth) -> None:
        if node := self._supervisor.nodes.get(health.node):
            report = Report(health.boot_id, health.state, health.fault, health.transition_count)
            earlier, self._health[health.node] = node.report, health
            node.observe(report, time.monotonic())
            if self._choices and self._choices.values.get(node.name, "") != node.held_in:
                with contextlib.suppress(OSError):  # a full disk must not end the supervision
                    self._choices.remember({node.name: node.held_in})
            if report != earlier:
                # Retries of a lasting fault would fill the terminal.
                retrying = self._announced and health.state not in ("active", "finalized") and node.last_fault
                if not retrying and (earlier is None or earlier.state != report.state):
                    self.get_logger().info(f"{health.node}: {health.state}")
                self._supervise()

    def _supervise(self) -> None:
        if self._supervising:
            now_s = time.monotonic()
            for name, transition in self._supervisor.requests(now_s):
                self._request(name, transition)
            self._announce(now_s)

    def _request(self, name: str, transition: str) -> None:
        client = self._change_state[name]
        if name in self._calls:
            client.remove_pending_request(self._calls[name])  # or unanswered calls would pile up
        self._calls[name] = client.call_async(ChangeState.Request(transition=Transition(label=transition)))

    def _announce(self, now_s: float) -> None:
        cause = self._supervisor.unavailable(now_s)
        if cause != self._cause:
            self._cause, self._cause_since_s = cause, now_s
        nodes = self._supervisor.nodes.values()
        starting = self._announced is None and now_s < self._quiet_until_s
        chosen = self._supervisor.off_by_choice(now_s)
        if cause and starting and not chosen and not any(node.last_fault or node.held_in for node in nodes):
            return
        # A retry passes through these states; the cause has not changed until it ends.
        retrying = any(node.report and node.report.state in ("configuring", "activating") for node in nodes)
        passing = cause and now_s - self._cause_since_s < _TRANSIENT_S
        changed = cause != self._announced and not (self._announced and (retrying or passing))
        banner = f"*** RECORDING UNAVAILABLE: {cause} *** (teleop is not affected)"
        if chosen and changed:
            self.get_logger().warning(banner)  # it is no failure, so it gets no reminders
        elif cause and not chosen and (changed or now_s - self._announced_s > _REMINDER_S):
            self.get_logger().error(banner)
        elif changed:
            self.get_logger().info("*** RECORDING AVAILABLE ***")
        else:
            return
        self._announced, self._announced_s = cause, now_s

    def _publish_diagnostics(self) -> None:
        message = DiagnosticArray(status=diagnose(self._supervisor, self._health, time.monotonic()))
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


def main() -> None:
    relay_output()
    with ros_process() as stop:
        manager = LifecycleManager()
        spin_until(manager, stop)
        if stop.signal == signal.SIGINT:
            manager.shut_nodes_down()
        manager.destroy_node()


if __name__ == "__main__":
    main()
