"""One episode's rows. They are checked as they arrive, and trimmed at the end."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from act_dataset.finding import DataError, Finding
from act_dataset.layouts.table import Image, Rows
from act_dataset.quality.rules import TIMING_REASONS
from act_lifecycle.interfaces.control_sample import ControlSample
from act_recorder_lifecycle.episode.trim import TrimPoint
from act_recorder_lifecycle.rows.alignment import Aligned
from act_recorder_lifecycle.rows.scheme import Scheme

# After a timing error up to this long, recording goes on. The whole episode is rejected, and a person may accept it.
_LONGEST_TIMING_ERROR_MS = 200.0
_TIMING_LIMITS = (
    "max_frame_age_ms",
    "max_camera_skew_ms",
    "max_sample_gap_ms",
    "max_feedback_age_ms",
    "max_gripper_age_ms",
)


class EpisodeRows:
    """Keeps the numbers, under a megabyte a minute, and passes each row to `write` with its images."""

    def __init__(
        self, scheme: Scheme, attributes: Mapping[str, Any], write: Callable[[Rows, Sequence[Image]], None]
    ) -> None:
        self.layout = scheme.layout
        self._scheme = scheme
        self._rules = scheme.rules(attributes)
        lenient_limits = {f"limit_{name}": _LONGEST_TIMING_ERROR_MS for name in _TIMING_LIMITS}
        self._lenient_rules = scheme.rules({**attributes, **lenient_limits})
        self._alignment = scheme.alignment()
        self._write = write
        self._rows = self.layout.empty_rows(self._rules.max_samples)
        self._start_ns: int | None = None
        self._fatal_in_pause: Finding | None = None
        self._timing_in_pause: Finding | None = None
        self._trim = TrimPoint()
        self.count = 0
        self.fatal_finding: Finding | None = None
        """The first finding that rejects the episode at once."""
        self.timing_finding: Finding | None = None
        """The first brief timing error. It also rejects the episode, but only at its end."""
        self.too_long: Finding | None = None
        """Set at the length limit, after which no row is added. The rows before it are unharmed."""

    @property
    def awaits_opening(self) -> bool:
        """Whether more samples would bring an opening of the gripper into the episode."""
        return self._trim.awaits_opening and not (self.fatal_finding or self.too_long)

    @property
    def lacks_opening(self) -> bool:
        """Whether the rules would reject it, as trimmed now, for how its gripper ends."""
        return self._trim.count > 0 and self._rules.ends_closed(self._rows[: self._trim.count])

    def add(self, sample: ControlSample) -> None:
        self._trim.note_cycle(sample)
        try:
            for aligned in self._alignment.add(sample):
                self._append(aligned)
        except DataError as error:
            self.fatal_finding = self.fatal_finding or error.finding

    def flush(self) -> None:
        for aligned in self._alignment.flush():
            self._append(aligned)

    def nearly_full(self, sample: ControlSample) -> bool:
        """Whether one more sample could make it too long."""
        start_ns = sample.control_monotonic_ns if self._start_ns is None else self._start_ns
        span_s = (sample.control_monotonic_ns - start_ns) / 1e9 + _LONGEST_TIMING_ERROR_MS / 1e3
        return self._rules.too_long(self.count + self._alignment.backlog, span_s) is not None

    def end(self) -> None:
        """From here on, only an opening of the gripper makes the episode longer."""
        self._trim.end()

    def trim(self) -> None:
        """Drop the last wait. No sample may follow."""
        self.flush()
        self.count = self._trim.count

    def first_finding(self) -> Finding | None:
        return self.fatal_finding or next(self._rules.findings(self._rows[: self.count]), None)

    def summary(self) -> dict[str, float | int]:
        return self._rules.summary(self._rows[: self.count])

    def _append(self, aligned: Aligned) -> None:
        if self.fatal_finding or self.too_long:
            return
        time_ns = aligned.time_ns
        self._start_ns = time_ns if self._start_ns is None else self._start_ns
        self.too_long = self._rules.too_long(self.count + 1, (time_ns - self._start_ns) / 1e9)
        if self.too_long:
            return
        # A pause may turn out to be the last wait, which is not kept. So a finding in it counts only
        # once the arm is driven again, or the gripper opens.
        finding = self._store(aligned)
        self._fatal_in_pause = self._fatal_in_pause or finding
        if self._trim.note_row(aligned.sample, self.count):
            self.fatal_finding, self.timing_finding = self._fatal_in_pause, self._timing_in_pause

    def _store(self, aligned: Aligned) -> Finding | None:
        try:
            self._rows[self.count], images = self._scheme.row_and_images(aligned)
        except DataError as error:
            return error.finding
        self._write(self._rows[self.count], images)
        self.count += 1
        if not aligned.sample.feedback_valid:
            return Finding("feedback_stale", f"cycle {aligned.sample.control_seq} had no valid joint feedback")
        latest = self._rows[max(self.count - 2, 0) : self.count]
        findings = list(self._rules.sample_findings(latest))
        if not findings:
            return None
        # A lost cycle has no size of its own; the gap that it leaves is what is judged.
        severe = {finding.reason for finding in self._lenient_rules.sample_findings(latest)} - {"control_sample_lost"}
        self._timing_in_pause = self._timing_in_pause or findings[0]
        for finding in findings:
            if finding.reason in severe or finding.reason not in TIMING_REASONS:
                return finding
        return None
