"""A trial's actions, each with the timing of the inference that gave it."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TIMINGS = ("inference_ms", "server_ms", "image_age_ms", "state_age_ms")


@dataclass(frozen=True)
class Inference:
    inference_ms: float
    """From sending the observation to having the reply."""
    server_ms: float
    image_age_ms: float
    """Of the oldest image, when the observation was sent."""
    state_age_ms: float
    late: int
    first_step: int
    times_ns: list[int]
    actions: list[list[float]]


@dataclass(frozen=True)
class Step:
    due_ns: int
    action: list[float]
    chunk: int


class StepLog:
    def __init__(self) -> None:
        self.inferences: list[Inference] = []
        self.steps: list[Step] = []

    def add(self, inference: Inference) -> None:
        """Its actions replace the planned ones, as they do in teleop."""
        pairs = zip(inference.times_ns, inference.actions, strict=True)
        self.steps[inference.first_step :] = [Step(due_ns, action, len(self.inferences)) for due_ns, action in pairs]
        self.inferences.append(inference)

    def end(self, time_ns: int) -> None:
        """Forget the actions that were not yet due."""
        self.steps = [step for step in self.steps if step.due_ns <= time_ns]

    @property
    def actions_per_s(self) -> float:
        steps = self.steps
        return (len(steps) - 1) * 1e9 / (steps[-1].due_ns - steps[0].due_ns) if len(steps) > 1 else 0.0

    def summary(self) -> str:
        parts = [f"{len(self.steps)} actions, {self.actions_per_s:.1f} a second"]
        for name in TIMINGS:
            timings_ms = (getattr(inference, name) for inference in self.inferences)
            values = [value for value in timings_ms if not math.isnan(value)]
            if values:
                label = name.removesuffix("_ms").replace("_", " ")
                parts.append(f"{label} {np.median(values):.0f} ms (max {max(values):.0f})")
        return "; ".join(parts)

    def write(self, path: Path, action_names: Sequence[str]) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = csv.writer(file)
            rows.writerow(["step", "due_monotonic_ns", "chunk", *TIMINGS, "late_actions", *action_names])
            for number, step in enumerate(self.steps):
                inference = self.inferences[step.chunk]
                timings = (f"{getattr(inference, name):.2f}" for name in TIMINGS)
                action = (f"{value:.7g}" for value in step.action)
                rows.writerow([number, step.due_ns, step.chunk, *timings, inference.late, *action])
