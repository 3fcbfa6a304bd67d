"""meta/origins.jsonl: where each exported episode came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from act_dataset.selection.files import task_of
from act_dataset.selection.identity import IDENTITY_LETTERS
from act_dataset.selection.marks import Mark

ORIGINS = "meta/origins.jsonl"


@dataclass(frozen=True)
class Origin:
    index: int
    source: Path
    identity: str
    simulated: bool
    rollout: bool
    outcome: str | None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Origin":
        source = Path(record["source"])
        # Version 0.1 did not record it. Its recorder put rollouts in <task>_rollouts.
        rollout = record.get("rollout", task_of(source).name.endswith("_rollouts"))
        identity, outcome = record["take"][:IDENTITY_LETTERS], Mark(outcome=record["outcome"]).outcome
        return cls(record["episode_index"], source, identity, record["simulated"], rollout, outcome)

    def record(self) -> dict[str, Any]:
        return {
            "episode_index": self.index,
            "source": str(self.source),
            "take": self.identity,
            "simulated": self.simulated,
            "rollout": self.rollout,
            "outcome": self.outcome,
        }
