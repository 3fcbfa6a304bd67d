"""Converts a RecorderStatus to and from its ROS message."""

from pathlib import Path

from act_lifecycle_msgs.msg import RecorderStatus as RecorderStatusMessage

from act_lifecycle.interfaces.recorder_status import EpisodeOutcome, RecorderState, RecorderStatus

__all__ = ["RecorderStatusMessage", "from_message", "to_message"]


def to_message(status: RecorderStatus) -> RecorderStatusMessage:
    return RecorderStatusMessage(
        state=status.state.value,
        episode=RecorderStatusMessage.NO_EPISODE if status.episode is None else status.episode,
        outcome=status.outcome.value if status.outcome else "",
        reason=status.reason,
        path=str(status.path) if status.path else "",
        detail=status.detail,
    )


def from_message(message: RecorderStatusMessage) -> RecorderStatus:
    return RecorderStatus(
        state=RecorderState(message.state),
        episode=None if message.episode == RecorderStatusMessage.NO_EPISODE else message.episode,
        outcome=EpisodeOutcome(message.outcome) if message.outcome else None,
        reason=message.reason,
        path=Path(message.path) if message.path else None,
        detail=message.detail,
    )
