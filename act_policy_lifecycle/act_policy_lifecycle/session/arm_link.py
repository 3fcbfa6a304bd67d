"""A command's client of teleop: it reads samples, and opens runs for replay, a policy or homing."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from act_lifecycle_msgs.msg import ActControlSample, ActionChunk
from act_lifecycle_msgs.srv import CloseRun, OpenRun
from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.names import ArmNames
from act_lifecycle.polling import PolledSubscription
from act_lifecycle.services import ask

ARRIVED = "arrived"
_DISCOVERY_S = 5.0
_SILENCE_S = 1.0
_POLL_S = 0.02


class ArmLink:
    """Another thread must spin the node. `cancelled` says why the person wants to stop, or is empty."""

    def __init__(self, node: Node, arm_name: str, cancelled: Callable[[], str] = lambda: "") -> None:
        self.arm_name, self.cancelled = arm_name, cancelled
        self.listeners: list[Callable[[ActControlSample], None]] = []
        """Each gets every sample, on the executor's thread."""
        self._sample: ActControlSample | None = None
        self._heard = threading.Event()
        names = ArmNames(arm_name)
        # The executor takes one message at a time. On a busy computer it falls behind, and teleop would seem silent.
        self._samples = PolledSubscription(node, ActControlSample, names.sample_topic, qos.SAMPLES)
        node.create_timer(_POLL_S, self._take_samples)
        self._chunks = node.create_publisher(ActionChunk, names.action_chunk_topic, qos.CHUNKS)
        self._open = node.create_client(OpenRun, names.open_run_service)
        self._close = node.create_client(CloseRun, names.close_run_service)

    @property
    def sample(self) -> ActControlSample:
        """The newest. Waits for the first."""
        if not self._heard.wait(_DISCOVERY_S):
            raise Refusal(f"no samples from {self.arm_name} in {_DISCOVERY_S:g} s; start the rig with `act up`")
        return self._sample

    @contextmanager
    def run(self, source: Source, goal_kind: int = 0, goal: Sequence[float] = ()) -> Iterator["Run"]:
        """Open a run, and close it however the block ends."""
        deadline_s = time.monotonic() + _DISCOVERY_S
        while not (self._chunks.get_subscription_count() and self._close.service_is_ready()):
            if time.monotonic() > deadline_s:
                raise Refusal(f"the teleop of {self.arm_name} does not answer; start the rig with `act up`")
            time.sleep(_POLL_S)
        if why := self.cancelled():
            raise Refusal(f"not moving: {why}")
        request = OpenRun.Request(source=source.value, goal_kind=goal_kind, goal=[float(value) for value in goal])
        reply = self._call(self._open, request)
        if not reply.run_id:
            raise Refusal(f"not moving: {reply.refusal}")
        run = Run(self, reply.run_id, self._chunks.publish, self.sample.boot_id)
        try:
            yield run
        finally:
            with suppress(Refusal):  # with no heartbeat it ends by itself
                self._call(self._close, CloseRun.Request(run_id=run.id, reason=run.ended or "finished"))

    def move_to(self, goal_kind: int = 0, goal: Sequence[float] = ()) -> None:
        """Move slowly to a target, or home. Teleop sets the deadline. Raises Refusal unless the arm arrives."""
        with self.run(Source.HOMING, goal_kind, goal) as run:
            while run.keep_alive(0.1):
                pass
        if run.ended != ARRIVED:
            raise Refusal(f"the move did not finish: {run.ended}")

    def _call(self, client: Any, request: Any) -> Any:
        if client.wait_for_service(_DISCOVERY_S) and (reply := ask(client, request, 2 * _SILENCE_S)):
            return reply
        raise Refusal(f"the teleop of {self.arm_name} does not answer; see the rig's terminal")

    def _take_samples(self) -> None:
        for sample, _ in self._samples.take():
            self._on_sample(sample)

    def _on_sample(self, sample: ActControlSample) -> None:
        self._sample = sample
        self._heard.set()
        for listener in self.listeners:
            listener(sample)


class Run:
    """An open run. It ends unless its owner keeps calling `keep_alive`, so a command that hangs stops the arm."""

    def __init__(self, link: ArmLink, run_id: int, publish: Callable[[ActionChunk], None], boot_id: int) -> None:
        self.id = run_id
        self.send = publish
        self.ended = ""
        """Why it is over; empty until then. The owner may set it to end the run."""
        self._link, self._boot_id = link, boot_id
        self._opened_ns = time.monotonic_ns()

    def keep_alive(self, duration_s: float) -> bool:
        """Send heartbeats for this long. Returns False, at once, when the run is over."""
        until_s = time.monotonic() + duration_s
        while True:
            self.ended = self.ended or self._link.cancelled() or self._ended_by_teleop()
            if self.ended:
                return False
            self.send(ActionChunk(run_id=self.id))
            if (left_s := until_s - time.monotonic()) <= 0:
                return True
            time.sleep(min(left_s, _POLL_S))

    def _ended_by_teleop(self) -> str:
        sample = self._link.sample
        if sample.boot_id != self._boot_id:
            return "teleop restarted"
        if time.monotonic_ns() - sample.control_monotonic_ns > _SILENCE_S * 1e9:
            return f"teleop has been silent for {_SILENCE_S:g} s"
        if sample.ended_run_id == self.id:
            return str(sample.run_end)
        if sample.control_monotonic_ns > self._opened_ns and sample.run_id != self.id:
            return "another run has begun"
        return ""
