"""The base of every managed node. It owns the transitions; subclasses only acquire things."""

import secrets
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, ClassVar, Generic

from act_lifecycle_msgs.msg import NodeHealth
from diagnostic_msgs.msg import KeyValue
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from act_lifecycle.errors import Refusal
from act_lifecycle.nodes.health import Heartbeat
from act_lifecycle.nodes.parameters import declare_settings, read_settings
from act_lifecycle.settings import S

_STATE_IDS = {
    name.rpartition("STATE_")[2].lower(): getattr(State, name) for name in dir(type(State)) if "_STATE_" in name
}


class ManagedNode(LifecycleNode, Generic[S]):
    """A lifecycle node whose transitions are its preflight checks.

    `configure` and `activate` raise Refusal to fail, and push each release onto `undo`. The base
    unwinds `undo` on failure, deactivation, cleanup, shutdown and error alike. `self.settings` is
    read anew before each of the two. A node never transitions itself: it calls `latch_fault`, and
    the manager deactivates it and later tries `activate` again.
    """

    settings_model: type[S]
    settings: S
    fixed_once_configured: ClassVar[frozenset[str]] = frozenset()
    """Parameters that only `configure` reads. Any other may also change while inactive."""
    changeable_while_active: ClassVar[frozenset[str]] = frozenset()
    """Parameters that may change at any time. `settings` is then replaced."""
    code_parameters: ClassVar[frozenset[str]] = frozenset()
    """Parameters in which MODULE:CLASS names code to import. A load request cannot bring a new one."""
    on_demand: ClassVar[bool] = False
    """A command drives it and the manager does not, so its container does not wait for it to be shut down."""
    single: ClassVar[bool] = False
    """A rig has only one, so its container refuses to load another under a new name."""

    def __init__(self, name: str, shared: dict[str, object], **node_options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **node_options)
        self.shared = shared
        """What the components of one container pass each other by reference, under their node names."""
        self.stopping = threading.Event()
        """Set when the node is shutting down. Long waits must give up on it."""
        self.on_parameters_changed: Callable[[Mapping[str, Any]], None] = lambda _changes: None
        self._boot_id = secrets.randbits(63)
        self._health_lock = threading.RLock()
        self._state_label = "unconfigured"
        self._fault = ""
        self._transition_count = 0
        self._configured = ExitStack()
        self._activated = ExitStack()
        declare_settings(self, self.settings_model)
        self.add_on_set_parameters_callback(self._check_parameters)
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._change_state_if_valid
        self.heartbeat = Heartbeat(self, lambda: [self._describe_health()])

    def configure(self, undo: ExitStack) -> None:
        """Check and acquire what the node needs for as long as it is configured."""
        raise NotImplementedError

    def activate(self, undo: ExitStack) -> None:
        """Check and start the node's work."""
        raise NotImplementedError

    def health_details(self) -> Mapping[str, str]:
        """Figures for people. Called from the heartbeat's thread in any state; must not block."""
        return {}

    @property
    def state_label(self) -> str:
        return self._state_label

    @property
    def fault(self) -> str:
        return self._fault

    def latch_fault(self, cause: str) -> None:
        """Report that the node cannot do its work. Safe from any thread; the first cause is kept."""
        with self._health_lock:
            # Tearing down can provoke errors, which must not turn a person's deactivate into a fault.
            if self._fault or self._state_label not in ("activating", "active"):
                return
            self._fault = cause
        self.heartbeat.beat_now()
        self.get_logger().error(f"fault: {cause}")

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._acquire(self.configure, self._configured, "configuring", "inactive")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        result = self._acquire(self.activate, self._activated, "activating", "active")
        return super().on_activate(state) if result == TransitionCallbackReturn.SUCCESS else result

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._release("deactivating", "inactive", self._activated)
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        # The manager never cleans up, so a person did. Clear the fault, or the manager would undo that.
        self._fault = ""
        return self._release("cleaningup", "unconfigured", self._configured)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stopping.set()
        return self._release("shuttingdown", "finalized", self._activated, self._configured)

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._fault = self._fault or f"a transition from {state.label} raised an error"
        return self._release("errorprocessing", "unconfigured", self._activated, self._configured)

    def destroy_node(self) -> None:
        """Also works on a node whose constructor raised."""
        if hasattr(self, "heartbeat"):
            self.heartbeat.close()
        # rclpy leaves this to the garbage collector, and until then it keeps the node in the ROS graph.
        if hasattr(self, "_state_machine"):
            self._state_machine.destroy_when_not_in_use()
        super().destroy_node()

    def _acquire(
        self, step: Callable[[ExitStack], None], undo: ExitStack, during: str, after: str
    ) -> TransitionCallbackReturn:
        with self._health_lock:
            before, earlier_fault, self._fault = self._state_label, self._fault, ""
            self._enter(during)
        try:
            self.settings = read_settings(self, self.settings_model)
            step(undo)
        except Exception as error:
            cause = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
            if cause != earlier_fault and not self.stopping.is_set():
                detail = cause if isinstance(error, Refusal) else traceback.format_exc()
                self.get_logger().error(f"cannot {step.__name__}: {detail}")
            self._fault = cause
            self._release(during, before, undo)
            return TransitionCallbackReturn.FAILURE
        self._enter(after, finished=True)
        return TransitionCallbackReturn.SUCCESS

    def _release(self, during: str, after: str, *undos: ExitStack) -> TransitionCallbackReturn:
        self._enter(during)
        for undo in undos:
            try:
                undo.close()
            except Exception:
                # ExitStack has run every other release; staying in the old state would help no one.
                self.get_logger().error(f"while {during}: {traceback.format_exc()}")
        self._enter(after, finished=True)
        return TransitionCallbackReturn.SUCCESS

    def _enter(self, label: str, *, finished: bool = False) -> None:
        with self._health_lock:
            self._state_label = label
            self._transition_count += finished
        self.heartbeat.beat_now()

    def _describe_health(self) -> NodeHealth:
        health = NodeHealth(node=self.get_name(), boot_id=self._boot_id)
        health.header.stamp = self.get_clock().now().to_msg()
        with self._health_lock:
            health.state, health.fault = self._state_label, self._fault
            health.transition_count = self._transition_count
        health.state_id = _STATE_IDS[health.state]
        health.details = [KeyValue(key=key, value=value) for key, value in self.health_details().items()]
        return health

    def _change_state_if_valid(
        self, request: ChangeState.Request, response: ChangeState.Response
    ) -> ChangeState.Response:
        # On Humble an invalid transition requested by id raises out of spin() and kills the node.
        wanted = request.transition
        available = self._state_machine.available_transitions
        if any(wanted.label == label if wanted.label else wanted.id == id_ for id_, label, *_ in available):
            return self._change_state(request, response)
        self.get_logger().warning(
            f"transition {wanted.label or wanted.id} refused: the node is {self._state_label}; "
            f"it can take {', '.join(label for _, label, *_ in available) or 'none'}"
        )
        response.success = False
        return response

    def _check_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            for name in sorted(changes.keys() - self.changeable_while_active):
                if self._state_label not in ("unconfigured", "inactive"):
                    raise Refusal(f"{name} cannot change while the node is {self._state_label}; deactivate it first")
                if self._state_label == "inactive" and name in self.fixed_once_configured:
                    raise Refusal(f"{name} cannot change once the node is configured; clean it up first")
            settings = read_settings(self, self.settings_model, changes)
            self.on_parameters_changed(changes)
            if changes.keys() <= self.changeable_while_active:
                self.settings = settings
        except (Refusal, OSError) as refusal:
            return SetParametersResult(successful=False, reason=str(refusal))
        return SetParametersResult(successful=True)
