"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Line:
    verdict: Literal["ok", "warn", "FAIL", "skip"]
    check: str
    text: str
    """The measurement and, unless all is well, the remedy."""

    def __str__(self) -> str:
        return f"{self.verdict:4}  {self.check:16}  {' '.join(self.text.split())}"
