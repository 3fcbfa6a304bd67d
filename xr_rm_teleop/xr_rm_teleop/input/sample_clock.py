"""When each pose was sampled, on teleop's clock. The link's constant delay cannot be known, and is left out."""

import math

_MIN_PERIOD_S = 0.001

_TRUSTED_STEPS = 3
_MAX_STAMP_LEAD_S = 0.5
_REORDER_S = 0.1
_DRIFT = 0.002  # seconds a second; far more than two quartz clocks differ by
_LATE_S, _LATE_FOR_S = 0.05, 0.25

_LOCKED_PACKETS, _MEMORY_PACKETS = 8, 100
_OFF_SCHEDULE_PERIODS = 1.25
_BURST_GAP_S, _LONGEST_BURST_S = 0.003, 0.03


class SampleClock:
    """Uses the sender's stamps while they advance as a clock does, and otherwise the times of arrival."""

    def __init__(self) -> None:
        self._stamps, self._schedule = _Stamps(), _Schedule()

    def time_s(self, stamp_ns: int, arrived_s: float) -> float | None:
        """None if the pose is older than the last one, or of unknown age."""
        if self._stamps.overtaken(stamp_ns):
            return None
        scheduled_s = self._schedule.time_s(arrived_s)
        stamped_s = self._stamps.time_s(stamp_ns, arrived_s)
        return scheduled_s if stamped_s is None else stamped_s


class _Stamps:
    """A link only ever adds delay, so the fastest recent packet gives the offset between the two clocks."""

    def __init__(self) -> None:
        self._stamp_ns = self._steps = 0
        self._arrived_s = self._time_s = -math.inf
        self._late_since_s, self._overtaken = math.inf, False

    def overtaken(self, stamp_ns: int) -> bool:
        """Never twice in a row: then the sender's clock was set back."""
        older = bool(stamp_ns) and -_REORDER_S < (stamp_ns - self._stamp_ns) / 1e9 < 0
        self._overtaken = older and self._steps >= _TRUSTED_STEPS and not self._overtaken
        return self._overtaken

    def time_s(self, stamp_ns: int, arrived_s: float) -> float | None:
        step_s = (stamp_ns - self._stamp_ns) / 1e9
        plausible = _MIN_PERIOD_S <= step_s <= arrived_s - self._arrived_s + _MAX_STAMP_LEAD_S
        self._stamp_ns, self._arrived_s = stamp_ns, arrived_s
        time_s = min(self._time_s + step_s * (1 + _DRIFT), arrived_s)
        self._late_since_s = min(self._late_since_s, arrived_s) if arrived_s - time_s > _LATE_S else math.inf
        if plausible and arrived_s - self._late_since_s < _LATE_FOR_S:
            self._steps, self._time_s = self._steps + 1, time_s
        else:  # the sender's clock was set, or runs slow, or is no clock
            self._steps, self._time_s, self._late_since_s = 0, arrived_s, math.inf
        return self._time_s if self._steps >= _TRUSTED_STEPS else None


class _Schedule:
    """A sender samples at a steady rate, so a straight line through the times of arrival removes their jitter."""

    def __init__(self) -> None:
        self._count = self._on_time = 0
        self._time_s = self._arrived_s = self._period_s = 0.0
        self._late_since_s: float | None = None

    def time_s(self, arrived_s: float) -> float | None:
        gap_s, self._arrived_s = arrived_s - self._arrived_s, arrived_s
        periods = 1
        if self._late_since_s is not None:
            # After a stall, nothing says whether packets were queued or lost. Wait for one that is not in a burst.
            if gap_s < _BURST_GAP_S and arrived_s - self._late_since_s < _LONGEST_BURST_S:
                return None
            periods = max(round((arrived_s - self._time_s) / self._period_s), 1)
            self._late_since_s, self._on_time = None, 0
        expected_s = self._time_s + periods * self._period_s
        error_s = arrived_s - expected_s
        if self._count >= _LOCKED_PACKETS and abs(error_s) > _OFF_SCHEDULE_PERIODS * self._period_s:
            if error_s > 0 and self._on_time > 1:
                self._late_since_s = arrived_s
                return None
            self._count = 0  # early, or late again at once: the rate has changed
        self._on_time += 1
        self._count = count = min(self._count + 1, _MEMORY_PACKETS)
        if count == 1:
            self._time_s, self._period_s = arrived_s, _MIN_PERIOD_S
        else:  # recursive least squares for a line through `count` points
            self._time_s = expected_s + error_s * 2 * (2 * count - 1) / (count * (count + 1))
            self._period_s = max(self._period_s + error_s * 6 / (count * (count + 1)), _MIN_PERIOD_S)
        return self._time_s
