"""The recorder as a managed node. It converts messages; the rules are in `episode`."""

import importlib
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from act_lifecycle_msgs.msg import ActControlSample
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from std_msgs.msg import Int32

from act_dataset.finding import DataError, Finding
from act_dataset.storage.disk import prepare_root
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.control_sample import ControlSample
from act_lifecycle.interfaces.names import relative
from act_lifecycle.interfaces.qos import SAMPLES
from act_lifecycle.interfaces.recorder_status import REASON_NOT_ACTIVE, REASON_STOPPED, RecorderState, RecorderStatus
from act_lifecycle.nodes.managed_node import ManagedNode
from act_lifecycle.nodes.parameters import read_settings
from act_lifecycle.polling import PolledSubscription
from act_recorder_lifecycle.episode.preflight import find_feeds, require_storage, storage_place
from act_recorder_lifecycle.episode.samples import SampleRate
from act_recorder_lifecycle.settings import RecorderSettings
from act_recorder_lifecycle.status import StatusPublisher
from act_recorder_lifecycle.storage.disk_worker import DiskWorker
from act_recorder_lifecycle.storage.speed_check import SpeedCheck

if TYPE_CHECKING:
    from act_recorder_lifecycle.episode.recorder import Recorder

_DISCOVERY_S = 3.0  # how long after subscribing the first sample may take
_POLL_S = 0.01
_DISK_WAIT_S = 2.0


class RecorderNode(ManagedNode[RecorderSettings]):
    settings_model = RecorderSettings
    fixed_once_configured = frozenset({"robot", "data_root", "sample_topic", "command_topic", "status_topic"})
    changeable_while_active = frozenset({"operator", "scene"})
    single = True  # a second one would obey the same buttons and publish on the same status topic

    def __init__(self, name: str, shared: dict[str, object], **node_options: Any) -> None:
        super().__init__(name, shared, **node_options)
        self.settings = read_settings(self, RecorderSettings)
        self._lock = threading.RLock()  # samples and commands come on different threads
        self._recorder: Recorder | None = None
        self._disk = DiskWorker()
        self._storage_released: threading.Event | None = None
        self._speed_check: SpeedCheck | None = None
        self._latest: ControlSample | None = None
        self._rate = SampleRate()
        self._status_topic = self.settings.status_topic
        self._status = StatusPublisher(self, self._status_topic)
        self._fault_reason = REASON_NOT_ACTIVE
        self._publish_unavailable(REASON_NOT_ACTIVE, "the recorder is unconfigured")

    def configure(self, undo: ExitStack) -> None:
        self._fault_reason = REASON_NOT_ACTIVE
        try:
            importlib.import_module("h5py")
        except (ImportError, ValueError) as error:  # ValueError: built for another NumPy
            raise Refusal(f"h5py cannot be imported ({error}); install it for this Python: pip install h5py") from None
        if self.settings.status_topic != self._status_topic:
            raise Refusal(f"status_topic is {self._status_topic} until the node restarts; set it in the config")
        with self._as_refusal():
            root = self.settings.data_root
            self._disk.run(lambda: prepare_root(root), root, _DISK_WAIT_S)
        self._latest = None
        self._discovered_by = time.monotonic() + _DISCOVERY_S
        self._samples = PolledSubscription(self, ActControlSample, relative(self.settings.sample_topic), SAMPLES)
        undo.callback(self._samples.close)
        done = threading.Event()
        poller = threading.Thread(target=self._poll_samples, args=(done,), name="recorder-samples", daemon=True)
        poller.start()
        undo.callback(poller.join, 2.0)
        undo.callback(done.set)
        commands = self.create_subscription(Int32, relative(self.settings.command_topic), self._on_command, 10)
        undo.callback(self.destroy_subscription, commands)

    def activate(self, undo: ExitStack) -> None:
        from act_recorder_lifecycle.episode.recorder import Recorder  # needs h5py

        self._fault_reason = REASON_NOT_ACTIVE
        if self._storage_released and not self._storage_released.is_set():
            raise Refusal("the disk has not yet finished the last episode; check the disk")
        if self._speed_check:
            with self._as_refusal():
                self._speed_check.require(self._disk.run(self._usable_place, self.settings.data_root, _DISK_WAIT_S))
            self._speed_check = None
        # Read the queued samples, so that the preflight sees the newest and an earlier B starts no episode.
        self._read_samples()
        while not (self._latest or time.monotonic() > self._discovered_by or self.stopping.wait(_POLL_S)):
            self._read_samples()
        with self._as_refusal():
            feeds = find_feeds(self.shared, self.settings)
            recorder = Recorder(self.settings, feeds, self._latest, time.monotonic_ns(), self, self._disk)
        self._recorder, self._storage_released = recorder, recorder.storage.released
        undo.callback(self._close, recorder)

    def health_details(self) -> Mapping[str, str]:
        details = {
            "status": self._status.text,
            "task": self.settings.task_name,
            "operator": self.settings.operator,
            "scene": self.settings.scene,
            "max_duration_s": f"{self.settings.max_duration_s:g}",
            "control_rate_hz": f"{self._rate.hz(time.monotonic_ns()):.1f}",
        }
        if recorder := self._recorder:
            details["saved"] = str(recorder.storage.saved_count)
            details["takes_left"] = str(recorder.storage.episodes_left(recorder.longest_episode_bytes))
        return details

    def on_status(self, status: RecorderStatus) -> None:
        self._status.publish(status)

    def on_warning(self, text: str) -> None:
        self.get_logger().warning(text)

    def on_fault(self, fault: Finding) -> None:
        self._fault_reason = fault.reason
        self.latch_fault(fault.detail)
        self._publish_unavailable(fault.reason, fault.detail)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._publish_after(super().on_configure(state))

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._lock:  # or a sample could start an episode before IDLE has been announced
            return self._publish_after(super().on_activate(state))

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._publish_after(super().on_deactivate(state))

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._publish_after(super().on_cleanup(state))

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._publish_after(super().on_shutdown(state))

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._publish_after(super().on_error(state))

    def _publish_after(self, result: TransitionCallbackReturn) -> TransitionCallbackReturn:
        if self.stopping.is_set():
            self._publish_unavailable(REASON_STOPPED, "the recorder has stopped")
        elif self.state_label == "active":
            self._status.publish(RecorderStatus(RecorderState.IDLE))
        elif self.fault:
            self._publish_unavailable(self._fault_reason, self.fault)
        else:
            self._publish_unavailable(REASON_NOT_ACTIVE, f"the recorder is {self.state_label}")
        return result

    def _publish_unavailable(self, reason: str, detail: str) -> None:
        self._status.publish(RecorderStatus(RecorderState.UNAVAILABLE, reason=reason, detail=detail))

    def _usable_place(self) -> Path:
        require_storage(self.settings)
        return storage_place(self.settings)

    def _close(self, recorder: "Recorder") -> None:
        with self._lock:
            self._recorder = None
            if recorder.fault and recorder.fault.reason == "write_backlog":
                self._speed_check = SpeedCheck(recorder.bytes_per_s)
            recorder.close(stopping=self.stopping.is_set())

    def _poll_samples(self, done: threading.Event) -> None:
        from act_recorder_lifecycle.episode.recorder import TICK_S  # needs h5py

        tick_at_s = 0.0
        while not done.wait(_POLL_S):
            self._read_samples()
            if (now_s := time.monotonic()) >= tick_at_s:
                tick_at_s = now_s + TICK_S
                self._run(lambda recorder, now_ns: recorder.tick(now_ns))

    def _read_samples(self) -> None:
        with self._lock, self._failing_on_error():
            for sample, _ in self._samples.take():
                self._on_sample(sample)

    def _on_sample(self, sample: ControlSample) -> None:
        self._latest = sample
        self._rate.note(sample)
        self._run(lambda recorder, now_ns: recorder.on_sample(sample, now_ns))

    def _on_command(self, message: Int32) -> None:
        self._read_samples()  # the command may be a response to a queued sample, so those go first
        if self._recorder is None:
            self.on_warning(f"command {message.data} is ignored: {self._status.text}")
        self._run(lambda recorder, now_ns: recorder.on_command(message.data, now_ns))

    def _run(self, step: "Callable[[Recorder, int], None]") -> None:
        with self._lock, self._failing_on_error():
            # Once stopping, the cameras and teleop may go first; that must not change the reject reason.
            if self._recorder is not None and not self.stopping.is_set():
                self._recorder.relabel(self.settings)
                step(self._recorder, time.monotonic_ns())

    @contextmanager
    def _failing_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)
            fault = Finding("recorder_error", f"{type(error).__name__}: {error}")
            try:
                if self._recorder:
                    self._recorder.fail(fault)
            except Exception:  # ending the episode hit the same defect; still report it to the manager
                self.on_fault(fault)

    @contextmanager
    def _as_refusal(self) -> Iterator[None]:
        """Fail the transition on a DataError, and keep its reason code for the status."""
        try:
            yield
        except DataError as error:
            self._fault_reason = error.finding.reason
            raise Refusal(str(error)) from None
