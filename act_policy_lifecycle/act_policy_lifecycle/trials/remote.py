"""Clients of the policy node and of the recorder, for the `act policy` command."""

import contextlib
import json
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import RecorderCommand
from act_lifecycle.interfaces.names import POLICY_NODE, RECORDER_NODE, relative
from act_lifecycle.interfaces.recorder_status import REASON_HOMING, RecorderState, RecorderStatus
from act_lifecycle.interfaces.status_watcher import StatusWatcher
from act_lifecycle.services import ask
from act_policy_lifecycle.inference.settings import PolicySettings

_DISCOVERY_S = 5.0
_ANSWER_S = 3.0
_SAVE_AS = {None: RecorderCommand.SAVE, True: RecorderCommand.SAVE_SUCCESS, False: RecorderCommand.SAVE_FAILURE}

GiveUpCheck = Callable[[], str]
"""Called while a reply is awaited. It says why to give up, or nothing."""


def _call(client: Any, request: Any, timeout_s: float = _ANSWER_S, waiting: GiveUpCheck = lambda: "") -> Any:
    name = client.srv_name.split("/")[-2]
    if not client.service_is_ready():
        raise Refusal(f"/{name} is gone; see the rig's terminal")
    if reply := ask(client, request, timeout_s, waiting):
        return reply
    raise Refusal(waiting() or f"/{name} did not answer within {timeout_s:g} s")


def _client(node: Node, service_type: Any, name: str) -> Any:
    client = node.create_client(service_type, name)
    if not client.wait_for_service(_DISCOVERY_S):
        raise Refusal(
            f"the rig has no /{name.split('/')[0]}; a policy needs the cameras, so start it with `act up`, "
            "or load the node if `act lifecycle get` shows it as unloaded"
        )
    return client


class RemotePolicy:
    def __init__(self, node: Node) -> None:
        self._report = _client(node, Trigger, f"{POLICY_NODE}/report")
        self._change = _client(node, ChangeState, f"{POLICY_NODE}/change_state")
        self._set = _client(node, SetParametersAtomically, f"{POLICY_NODE}/set_parameters_atomically")

    def report(self, waiting: GiveUpCheck = lambda: "", timeout_s: float = _ANSWER_S) -> dict[str, Any]:
        return dict(json.loads(_call(self._report, Trigger.Request(), timeout_s, waiting).message))

    @contextlib.contextmanager
    def configured(self, settings: PolicySettings, waiting: GiveUpCheck) -> Iterator[dict[str, Any]]:
        """Connect and warm up, and yield the report. First cleans up after a command that was killed."""
        timeout_s = 2 * settings.warm_up_timeout_s + 15
        try:
            state = self.report(waiting)["state"]
        except Refusal:
            if why := waiting():
                raise Refusal(why) from None
            print(f"Waiting for /{POLICY_NODE} to finish an earlier warm-up.", flush=True)
            state = self.report(waiting, timeout_s)["state"]
        if state == "finalized":
            raise Refusal(f"/{POLICY_NODE} has been shut down; start the rig again")
        self._unconfigure(state)
        self._set_parameters(settings.model_dump())
        self._transition("configure", timeout_s, waiting)
        try:
            yield self.report()
        finally:
            with contextlib.suppress(Refusal):  # the next command does it
                self._unconfigure(self.report()["state"])

    def activate(self, run_id: int, waiting: GiveUpCheck) -> None:
        self._set_parameters({"run_id": run_id}, waiting)
        self._transition("activate", _ANSWER_S, waiting)

    def deactivate(self) -> None:
        self._transition("deactivate")

    def _unconfigure(self, state: str) -> None:
        for label in {"active": ("deactivate", "cleanup"), "inactive": ("cleanup",)}.get(state, ()):
            self._transition(label)

    def _transition(self, label: str, timeout_s: float = _ANSWER_S, waiting: GiveUpCheck = lambda: "") -> None:
        request = ChangeState.Request(transition=Transition(label=label))
        if not _call(self._change, request, timeout_s, waiting).success:
            raise Refusal(self.report()["fault"] or f"/{POLICY_NODE} refused to {label}; see the rig's terminal")

    def _set_parameters(self, values: Mapping[str, Any], waiting: GiveUpCheck = lambda: "") -> None:
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        result = _call(self._set, SetParametersAtomically.Request(parameters=parameters), waiting=waiting).result
        if not result.successful:
            raise Refusal(result.reason)


def claim_policy(node: Node) -> socket.socket:
    """Lock the policy node for this command, until the socket is closed or this process ends."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0act-policy-domain-{node.context.get_domain_id()}{node.get_namespace()}")
    except OSError:
        claim.close()
        raise Refusal("another `act policy` is using this rig; end it first") from None
    return claim


class RemoteRecorder:
    def __init__(self, node: Node) -> None:
        request = GetParameters.Request(names=["data_root", "task_name", "status_topic", "command_topic"])
        values = _call(_client(node, GetParameters, f"{RECORDER_NODE}/get_parameters"), request).values
        root, task, status_topic, command_topic = (value.string_value for value in values)
        self.rollouts_folder = Path(root).expanduser() / f"{task}_rollouts"
        self._status = StatusWatcher(node, status_topic)
        self._commands = node.create_publisher(Int32, relative(command_topic), 10)

    @property
    def stopped(self) -> bool:
        """Whether the episode has ended without a command from here."""
        return not self._is_in(RecorderState.ARMED, RecorderState.RECORDING)

    def prepare_rollout(self) -> None:
        """Returns once the recorder is ARMED, or raises Refusal."""
        deadline_s = time.monotonic() + _DISCOVERY_S
        while not (self._is_in(RecorderState.IDLE) and self._commands.get_subscription_count()):
            if time.monotonic() > deadline_s:
                raise Refusal(f"cannot record: the recorder shows {self._status.current_text}")
            time.sleep(0.02)
        while True:
            self._status.skip_unread()
            self._send(RecorderCommand.START_ROLLOUT)
            status = self._status.wait_until(_answers_start, "ARMED", _DISCOVERY_S)
            if status.state is RecorderState.ARMED:
                return
            # The command can arrive before the sample which says that the move to the start pose is over.
            if status.reason != REASON_HOMING or time.monotonic() > deadline_s:
                raise Refusal(f"cannot record: {status.detail}")
            time.sleep(0.05)

    def save(self, success: bool | None) -> RecorderStatus:
        """Returns the status that ends the episode."""
        if not self.stopped:
            self._send(_SAVE_AS[success])
        return self._status.wait_for(RecorderState.FINISHED, RecorderState.IDLE, RecorderState.UNAVAILABLE)

    def _is_in(self, *states: RecorderState) -> bool:
        status = self._status.current
        return status is not None and status.state in states

    def _send(self, command: RecorderCommand) -> None:
        self._commands.publish(Int32(data=command.value))


def _answers_start(status: RecorderStatus) -> bool:
    return status.start_failed or status.state in (RecorderState.ARMED, RecorderState.UNAVAILABLE)
