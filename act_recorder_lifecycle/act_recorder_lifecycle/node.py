"""The recorder as a managed node. It only translates: the rules are in `recorder`."""

import importlib
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from act_lifecycle_msgs.msg import ActControlSample
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from std_msgs.msg import Int32

from act_dataset.disk import prepare_root
from act_dataset.finding import DataError, Finding
from act_lifecycle.errors import Refusal
from act_lifecycle.managed_node import ManagedNode
from act_lifecycle.parameters import read_settings
from act_lifecycle.qos import SAMPLES
from act_recorder_lifecycle.preflight import find_feeds, require_storage, storage_place
from act_recorder_lifecycle.samples import SampleRate
from act_recorder_lifecycle.settings import RecorderSettings
from act_recorder_lifecycle.speed_check import SpeedCheck
from act_recorder_lifecycle.status import StatusPublisher

if TYPE_CHECKING:
    from act_recorder_lifecycle.recorder import Recorder

_DISCOVERY_S = 3.0  # how long after subscribing the first sample may take


class RecorderNode(ManagedNode[RecorderSettings]):
    settings_model = RecorderSettings
    fixed_once_configured = frozenset({"robot", "data_root", "sample_topic", "command_topic", "status_topic"})
    changeable_while_active = frozenset({"operator", "scene"})

    def __init__(self, name: str, shared: dict[str, object], **node_options: Any) -> None:
        super().__init__(name, shared, **node_options)
        self.settings = read_settings(self, RecorderSettings)
        self._lock = threading.RLock()  # shutdown may come from another thread than the executor's
        self._recorder: Recorder | None = None
        self._storage_released: threading.Event | None = None
        self._speed_check: SpeedCheck | None = None
        self._latest: ActControlSample | None = None
        self._rate = SampleRate()
        self._status_topic = self.settings.status_topic
        self._status = StatusPublisher(self, self._status_topic)
        self._status.publish("UNAVAILABLE", "the recorder is unconfigured")

    def configure(self, undo: ExitStack) -> None:
        try:
            importlib.import_module("h5py")
        except (ImportError, ValueError) as error:  # ValueError: built for another NumPy
            raise Refusal(f"h5py cannot be imported ({error}); install it for this Python: pip install h5py") from None
        if self.settings.status_topic != self._status_topic:
            raise Refusal(f"status_topic is {self._status_topic} until the node restarts; set it in the config")
        with _as_refusal():
            prepare_root(self.settings.data_root)
        self._latest = None
        self._discovered_by = time.monotonic() + _DISCOVERY_S
        self._samples = self.create_subscription(ActControlSample, self.settings.sample_topic, self._on_sample, SAMPLES)
        undo.callback(self.destroy_subscription, self._samples)
        commands = self.create_subscription(Int32, self.settings.command_topic, self._on_command, 10)
        undo.callback(self.destroy_subscription, commands)

    def activate(self, undo: ExitStack) -> None:
        from act_recorder_lifecycle.recorder import TICK_S, Recorder  # needs h5py

        if self._storage_released and not self._storage_released.is_set():
            raise Refusal("the disk has not yet finished the last take; check the disk")
        if self._speed_check:
            with _as_refusal():
                require_storage(self.settings)
                self._speed_check.require(storage_place(self.settings))
            self._speed_check = None
        self._catch_up()
        with _as_refusal():
            feeds = find_feeds(self.shared, self.settings)
            recorder = Recorder(self.settings, feeds, self._latest, time.monotonic_ns(), self)
        self._recorder, self._storage_released = recorder, recorder.storage.released
        undo.callback(self._close, recorder)
        timer = self.create_timer(TICK_S, lambda: self._run(lambda recorder, now_ns: recorder.tick(now_ns)))
        undo.callback(self.destroy_timer, timer)

    def health_details(self) -> Mapping[str, str]:
        details = {
            "status": self._status.text,
            "task": self.settings.task_name,
            "operator": self.settings.operator,
            "scene": self.settings.scene,
            "max_duration_s": f"{self.settings.max_duration_s:g}",
            "sample_rate_hz": f"{self._rate.hz(time.monotonic_ns()):.1f}",
        }
        if recorder := self._recorder:
            details["saved"] = str(recorder.storage.saved_count)
            details["takes_left"] = str(recorder.storage.takes_left(recorder.longest_take_bytes))
        return details

    def on_status(self, state: str, detail: str = "") -> None:
        self._status.publish(state, detail)

    def on_warning(self, text: str) -> None:
        self.get_logger().warning(text)

    def on_fault(self, cause: str) -> None:
        self.latch_fault(cause)
        self._status.publish("UNAVAILABLE", cause)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._announced(super().on_configure(state))

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._announced(super().on_activate(state))

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._announced(super().on_deactivate(state))

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._announced(super().on_cleanup(state))

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._announced(super().on_shutdown(state))

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._announced(super().on_error(state))

    def _announced(self, result: TransitionCallbackReturn) -> TransitionCallbackReturn:
        if self.stopping.is_set():
            self._status.publish("UNAVAILABLE", "the recorder has stopped")
        elif self.state_label == "active":
            self._status.publish("IDLE")
        else:
            self._status.publish("UNAVAILABLE", self.fault or f"the recorder is {self.state_label}")
        return result

    def _catch_up(self) -> None:
        """Read the samples that are waiting, which the executor cannot do during a transition.

        That makes the preflight see the present, and keeps an earlier B from starting a take.
        """
        while True:
            for _ in range(SAMPLES.depth):
                with self._samples.handle:
                    taken = self._samples.handle.take_message(ActControlSample, False)
                if taken is None:
                    break
                self._on_sample(taken[0])
            if self._latest or time.monotonic() > self._discovered_by or self.stopping.wait(0.01):
                return

    def _close(self, recorder: "Recorder") -> None:
        with self._lock:
            self._recorder = None
            if recorder.fault and recorder.fault.reason == "write_backlog":
                self._speed_check = SpeedCheck(recorder.bytes_per_s)
            recorder.close(stopping=self.stopping.is_set())

    def _on_sample(self, sample: ActControlSample) -> None:
        self._latest = sample
        self._rate.note(sample)
        self._run(lambda recorder, now_ns: recorder.on_sample(sample, now_ns))

    def _on_command(self, message: Int32) -> None:
        if self._recorder is None:
            self.on_warning(f"command {message.data} is ignored: {self._status.text}")
        self._run(lambda recorder, now_ns: recorder.on_command(message.data, now_ns))

    def _run(self, step: "Callable[[Recorder, int], None]") -> None:
        with self._lock:
            # Once stopping, the cameras and teleop may go first; that must not rename the interruption.
            if self._recorder is None or self.stopping.is_set():
                return
            try:
                self._recorder.relabel(self.settings)
                step(self._recorder, time.monotonic_ns())
            except Exception as error:
                self.get_logger().error(traceback.format_exc())
                self._recorder.fail(Finding("recorder_error", f"{type(error).__name__}: {error}"))


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise Refusal(str(error)) from None
