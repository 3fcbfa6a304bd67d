"""When each control cycle starts."""

_SHORTEST_GAP = 0.75  # of a period
_MOST_CATCH_UP = 3  # periods; more lateness than this is not made up
_USUAL_COMPUTE_NS = 500_000


class Pacer:
    """Absolute deadlines, so the rate does not drift.

    A step is sized for a whole period, so sending it early raises the speed on the wire. Lateness is therefore
    made up only as fast as the arm's speed leaves room for.
    """

    def __init__(self, rate_hz: float, now_ns: int) -> None:
        self._period_ns = round(1e9 / rate_hz)
        self._deadline_ns = now_ns

    def next_start_ns(self, started_ns: int, sent_ns: int, speed_fraction: float) -> int:
        """`sent_ns` is -1 if nothing was sent. `speed_fraction` is the arm's speed over its limit."""
        last_ns = max(started_ns, sent_ns - _USUAL_COMPUTE_NS)
        self._deadline_ns = max(self._deadline_ns, last_ns - _MOST_CATCH_UP * self._period_ns) + self._period_ns
        gap_ns = round(self._period_ns * min(max(speed_fraction, _SHORTEST_GAP), 1))
        return max(self._deadline_ns, last_ns + gap_ns)
