"""Collects a run's control samples, and saves them as an evaluation."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from act_lifecycle_msgs.msg import ActControlSample

from act_dataset.evaluation.file import save_evaluation
from act_dataset.evaluation.text import describe
from act_dataset.evaluation.tracking import MAX_CYCLES, MIN_CYCLES, Track, evaluate
from act_dataset.finding import DataError
from act_dataset.poses import pose_values
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from act_policy_lifecycle.session.arm_link import Run
from act_policy_lifecycle.session.arm_session import Session

_SOURCES: dict[int, str] = {Source.REPLAY: "replay", Source.POLICY: "policy"}
_WIDTHS = (1, 1, 1, 7, 7, 7, 1, 1)  # of Track's fields
_WIDTH = sum(_WIDTHS)


class Tracker:
    """Keeps the cycles in which the run drove the arm, up to MAX_CYCLES."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._rows = array("d")
        self._start_ns = 0
        self._about: dict[str, Any] = {}

    def add(self, sample: ActControlSample) -> None:
        driving = sample.run_id == self._run.id and sample.source in _SOURCES and sample.feedback_valid
        if not driving or len(self._rows) >= MAX_CYCLES * _WIDTH:
            return
        cycle_ns = sample.control_monotonic_ns
        if not self._rows:
            self._start_ns = cycle_ns
            self._about = {"source": _SOURCES[sample.source], "arm": sample.arm, "sim": sample.simulated}
        times_ns = (cycle_ns, max(sample.action_monotonic_ns, cycle_ns), sample.feedback_monotonic_ns)
        self._rows.extend(
            (
                *((time_ns - self._start_ns) / 1e9 for time_ns in times_ns),
                *pose_values(sample.tcp_raw_target),
                *pose_values(sample.tcp_command),
                *pose_values(sample.tcp_current),
                sample.gripper_target,
                sample.gripper_state,
            )
        )

    def save(self, folder: Path, time_offset_s: float | None = None, **attributes: str | float) -> Path | None:
        """Write folder/evaluations/evaluation_N.hdf5 and its plot, and print the figures. None if nothing ran."""
        rows = np.array(self._rows).reshape(-1, _WIDTH)
        if len(rows) < MIN_CYCLES:
            print(f"No evaluation: the run drove the arm for {len(rows)} cycles, and one needs {MIN_CYCLES}.")
            return None
        track = Track(*(part.squeeze() for part in np.hsplit(rows, np.cumsum(_WIDTHS)[:-1])))
        evaluation = evaluate(track, time_offset_s)
        print(describe(evaluation))
        about = {**self._about, "run_end": self._run.ended or "finished", **attributes}
        try:
            path = save_evaluation(folder, evaluation, about)
        except DataError as error:
            raise Refusal(str(error)) from None
        print(f"Saved {path} and its plot, {path.with_suffix('.svg').name}", flush=True)
        return path


@contextmanager
def tracked(session: Session, run: Run) -> Iterator[Tracker]:
    """Enter it before the first action is sent. Save after the run has closed, since saving sends no heartbeat."""
    tracker = Tracker(run)
    session.link.listeners.append(tracker.add)
    try:
        yield tracker
    finally:
        # A new list: the executor's thread may be going through the old one.
        session.link.listeners = [each for each in session.link.listeners if each != tracker.add]
