"""`act record`: sends one command on the recorder's command topic, and shows what came of it."""

import sys

from std_msgs.msg import Int32

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import RecorderCommand
from act_lifecycle.interfaces.names import RECORDER_NODE, relative
from act_lifecycle.interfaces.recorder_status import EpisodeOutcome, RecorderState, RecorderStatus
from act_lifecycle.interfaces.status_watcher import subscribe_to_status
from act_tools.remote.connection import connect

_STARTS = (RecorderCommand.START, RecorderCommand.START_ROLLOUT)
_RESULT_S = 60.0  # a save waits for the gripper and the disk


def record(command: RecorderCommand) -> int:
    """0 if the episode was armed, saved or discarded as asked. 1 if it was refused, cancelled or rejected."""
    with connect("record") as rig:
        topics = rig.get_parameters(rig.find(RECORDER_NODE), ("command_topic", "status_topic"))
        statuses: list[RecorderStatus] = []
        subscribe_to_status(rig.node, statuses.append, topics["status_topic"])
        publisher = rig.node.create_publisher(Int32, relative(topics["command_topic"]), 1)
        if not rig.wait(lambda: statuses):
            raise Refusal("the recorder has sent no status; see `act status`")
        _require_state_for(command, statuses[-1])
        if not rig.wait(publisher.get_subscription_count):
            raise Refusal(f"the recorder does not listen on {topics['command_topic']}; see `act status`")
        earlier = len(statuses)
        publisher.publish(Int32(data=int(command)))

        def result() -> RecorderStatus | None:
            return next((status for status in statuses[earlier:] if _is_result(command, status)), None)

        rig.wait(result, _RESULT_S)
        if (status := result()) is None:
            raise Refusal(f"the recorder has not answered within {_RESULT_S:g} s; it shows {statuses[-1].text}")
    discarded = command is RecorderCommand.DISCARD and status.outcome is EpisodeOutcome.DISCARDED
    succeeded = status.state is RecorderState.ARMED or status.saved or discarded
    print(status.text, file=sys.stdout if succeeded else sys.stderr)
    return 0 if succeeded else 1


def _require_state_for(command: RecorderCommand, status: RecorderStatus) -> None:
    """The recorder ignores a command in any other state."""
    states = [RecorderState.IDLE] if command in _STARTS else [RecorderState.ARMED, RecorderState.RECORDING]
    if status.state not in states:
        needed = " or ".join(state.value for state in states)
        raise Refusal(f"this command needs the recorder to be {needed}; it shows {status.text}")


def _is_result(command: RecorderCommand, status: RecorderStatus) -> bool:
    if status.state is RecorderState.ARMED:
        return command in _STARTS
    return bool(status.outcome) or status.start_failed or status.state is RecorderState.UNAVAILABLE
