"""The policy as a managed node. Configuring connects and warms up; activating drives a run that a person opened."""

import dataclasses
import json
import threading
import time
import traceback
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any

from act_lifecycle_msgs.msg import ActControlSample, ActionChunk
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from act_dataset.samples import robot_of
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.control_sample import ControlSample
from act_lifecycle.interfaces.names import ArmNames
from act_lifecycle.nodes.managed_node import ManagedNode
from act_lifecycle.polling import PolledSubscription
from act_policy_lifecycle.inference.client import PolicyClient
from act_policy_lifecycle.inference.observer import Observer
from act_policy_lifecycle.inference.policy_loop import drive
from act_policy_lifecycle.inference.replies import ResolvedSettings, actions_of, resolve_settings
from act_policy_lifecycle.inference.schedule import TimedActions
from act_policy_lifecycle.inference.settings import PolicySettings
from act_policy_lifecycle.inference.step_log import Inference
from act_policy_lifecycle.session.chunks import action_chunk

_DISCOVERY_S = 5.0
_WARM_UPS = 2  # the first may compile; the second shows the real speed
_NEWEST_SAMPLE = QoSProfile(depth=1, reliability=qos.SAMPLES.reliability)


class PolicyNode(ManagedNode[PolicySettings]):
    """`~/report` answers with JSON: the terms, the warm-up times, the new inferences, and why the loop ended."""

    settings_model = PolicySettings
    fixed_once_configured = frozenset(PolicySettings.model_fields) - {"run_id"}
    on_demand = True
    single = True  # `act policy` finds it by its name

    def __init__(self, name: str, shared: dict[str, object], **node_options: Any) -> None:
        super().__init__(name, shared, **node_options)
        self._newest: ControlSample | None = None
        self._terms: ResolvedSettings | None = None
        self._warm_up_ms: list[float] = []
        self._unreported: deque[Inference] = deque(maxlen=10_000)
        self._ended = ""
        self.create_service(Trigger, "~/report", self._report)

    def configure(self, undo: ExitStack) -> None:
        settings, names = self.settings, ArmNames(self.settings.arm)
        self._newest, self._terms, self._warm_up_ms, self._ended = None, None, [], ""
        self._samples = PolledSubscription(self, ActControlSample, names.sample_topic, _NEWEST_SAMPLE)
        undo.callback(self._samples.close)
        self._chunks = Node.create_publisher(self, ActionChunk, names.action_chunk_topic, qos.CHUNKS)
        undo.callback(Node.destroy_publisher, self, self._chunks)
        self._client = PolicyClient(settings.host, settings.port)
        undo.callback(lambda: self._client.close())  # activate may have replaced it

        deadline_s = time.monotonic() + _DISCOVERY_S
        while not (self._sample() and self._chunks.get_subscription_count()):
            if time.monotonic() > deadline_s or self.stopping.wait(0.01):
                raise Refusal(f"no samples from {settings.arm} in {_DISCOVERY_S:g} s; see `act status`")
        self._robot = robot_of(self._require_sample())
        terms = resolve_settings(self._robot, settings, self._client.metadata)
        with ThreadPoolExecutor(1, "policy-warm-up") as worker:
            warming = worker.submit(self._warm_up, terms)
            while wait([warming], 0.05).not_done:
                if self.stopping.is_set():
                    self._client.close()
            warming.result()
        self._terms = terms

    def activate(self, undo: ExitStack) -> None:
        settings = self.settings
        if not (settings.run_id or settings.dry_run):
            raise Refusal("no run is open for the policy; start it with `act policy`")
        if self._ended:
            self._client = PolicyClient(settings.host, settings.port)
            self._terms = resolve_settings(self._robot, settings, self._client.metadata)
        assert self._terms is not None
        self._ended = ""
        self._unreported.clear()
        stop = threading.Event()
        thread = threading.Thread(target=self._drive, args=(self._terms, stop), name="policy-loop", daemon=True)
        thread.start()
        undo.callback(thread.join, 2.0)
        undo.callback(self._client.close)  # ends a wait for a reply, which then can reach no later trial
        undo.callback(stop.set)

    def health_details(self) -> Mapping[str, str]:
        return {"ended": self._ended} if self._ended else {}

    def _warm_up(self, terms: ResolvedSettings) -> None:
        for _ in range(_WARM_UPS):
            observation = self._observer(terms).observe(self.stopping).message
            started_s = time.monotonic()
            actions_of(self._robot, self._client.infer(observation, self.settings.warm_up_timeout_s))
            self._warm_up_ms.append(1e3 * (time.monotonic() - started_s))

    def _drive(self, terms: ResolvedSettings, stop: threading.Event) -> None:
        def send(timed: TimedActions) -> None:
            self._chunks.publish(action_chunk(self.settings.run_id, self._robot, timed.times_ns, timed.actions))

        try:
            ended = drive(self._observer(terms), self._client, terms.fps, stop, send, self._unreported.append)
        except Exception as error:
            ended = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
            if not isinstance(error, Refusal):
                self.get_logger().error(traceback.format_exc())
            if stop.is_set():
                ended = ""
            else:
                self.latch_fault(ended)
        self._ended = ended or "the run was ended"
        self._client.close()

    def _observer(self, terms: ResolvedSettings) -> Observer:
        return Observer(self._robot, self.settings, terms, self.shared, self._require_sample)

    def _require_sample(self) -> ControlSample:
        sample = self._sample()
        assert sample is not None  # configure has waited for the first
        return sample

    def _sample(self) -> ControlSample | None:
        """The newest. Only a few a second are wanted, and the recorder shares this interpreter."""
        for sample, _ in self._samples.take():
            self._newest = sample
        return self._newest

    def _report(self, _request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        ended = self._ended  # first, so that no inference can follow it
        inferences = [vars(self._unreported.popleft()) for _ in range(len(self._unreported))]
        response.success = not self.fault
        response.message = json.dumps(
            {
                "state": self.state_label,
                "fault": self.fault,
                "terms": self._terms and dataclasses.asdict(self._terms),
                "warm_up_ms": self._warm_up_ms,
                "inferences": inferences,
                "ended": ended,
            }
        )
        return response
