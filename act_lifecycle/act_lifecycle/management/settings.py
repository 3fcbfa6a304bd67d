"""The lifecycle manager's settings."""

from pydantic import Field

from act_lifecycle.settings import Settings


class ManagerSettings(Settings):
    stages: tuple[str, ...] = ()
    """The nodes to manage, in start order. Names in one item, separated by spaces, start together."""
    sample_topic: str = ""
    """Nothing is started until a control sample has come on this topic. Empty: start at once."""
    choices_file: str = ""
    """Where the states that a person chose are kept, for the next manager. Empty: nowhere."""
    heartbeat_timeout_s: float = Field(1.5, ge=0.5, le=30)
    """A node that is silent for this long counts as gone."""
    first_retry_s: float = Field(0.25, gt=0, le=60)
    """The wait before restoring a faulted node. It doubles with each failure."""
    longest_retry_s: float = Field(2.0, gt=0, le=600)
