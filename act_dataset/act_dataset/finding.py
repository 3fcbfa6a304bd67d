"""What is wrong with an episode, a file or the storage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    reason: str
    """A fixed word, fit for a file name, such as camera_frame_stale."""
    detail: str
    """The thing, its figure and the limit, such as `cam_high 71 ms, limit 50`."""

    def __str__(self) -> str:
        return f"{self.reason} ({self.detail})"


class DataError(Exception):
    """A file or folder cannot be used."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.finding = Finding(reason, detail)

    def __str__(self) -> str:
        return self.finding.detail
