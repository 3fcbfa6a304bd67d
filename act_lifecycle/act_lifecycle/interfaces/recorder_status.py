"""The recorder's status, as programs read it. No ROS import, so that the rules can use it."""

import enum
from dataclasses import dataclass
from pathlib import Path

REASON_HOMING = "homing"
"""A start was refused because the arm is still moving to its start pose."""
REASON_CANCELLED = "cancelled"
"""An armed episode was ended before the arm was driven."""
REASON_NOT_ACTIVE = "not_active"
"""The recorder is unavailable because of its lifecycle state."""
REASON_STOPPED = "stopped"
"""The recorder's process is ending."""


class RecorderState(str, enum.Enum):
    IDLE = "IDLE"
    ARMED = "ARMED"
    RECORDING = "RECORDING"
    SAVING = "SAVING"
    FINISHED = "FINISHED"
    """Reports an episode's outcome. IDLE or UNAVAILABLE follows at once."""
    UNAVAILABLE = "UNAVAILABLE"


class EpisodeOutcome(str, enum.Enum):
    SAVED = "SAVED"
    REJECTED = "REJECTED"
    DISCARDED = "DISCARDED"


@dataclass(frozen=True)
class RecorderStatus:
    """The fields of the RecorderStatus message."""

    state: RecorderState
    episode: int | None = None
    """The episode's number, from ARMED to FINISHED. Only a saved episode uses its number up."""
    outcome: EpisodeOutcome | None = None
    """Set only when FINISHED."""
    reason: str = ""
    """A fixed code, such as camera_frame_stale. Empty when nothing is wrong."""
    path: Path | None = None
    """The saved or rejected file."""
    detail: str = ""
    """For display only. Its wording may change."""

    @property
    def saved(self) -> bool:
        return self.outcome is EpisodeOutcome.SAVED

    @property
    def start_failed(self) -> bool:
        """Whether a start was refused, or an armed episode was cancelled."""
        return self.state is RecorderState.IDLE and bool(self.reason)

    @property
    def will_be_rejected(self) -> bool:
        """Whether the episode that is being recorded has already broken a rule."""
        return self.state is RecorderState.RECORDING and bool(self.reason)

    @property
    def label(self) -> str:
        """The first word of the text: the outcome if there is one, or else the state."""
        return self.outcome.value if self.outcome else self.state.value

    @property
    def explanation(self) -> str:
        """The text after the label."""
        return f"will be rejected for {self.detail}" if self.will_be_rejected else self.detail

    @property
    def text(self) -> str:
        """The line that people read, on the text topic and in the log."""
        return f"{self.label}: {self.explanation}" if self.explanation else self.label
