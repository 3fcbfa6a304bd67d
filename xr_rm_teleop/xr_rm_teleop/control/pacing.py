"""When each control cycle starts."""

from collections import deque

_SHORTEST_GAP = 0.75  # of a period
_MOST_CATCH_UP = 3  # periods; more lateness than this is not made up
# Of a period. The highest joint speed limit, 170 degrees a second, then stays under the 180 that an arm ignores.
_MOST_JITTER = 0.05
_RECENT_SENDS, _OUTLIERS = 30, 2


class Pacer:
    """Absolute deadlines, so the rate does not drift.

    A step is sized for a whole period, so sending it early raises the speed on the wire. Lateness is therefore
    made up only as fast as the arm's speed leaves room for. The usual delay from a cycle's planned start to its
    send is not lateness, since the next send will have it too.
    """

    def __init__(self, rate_hz: float, now_ns: int) -> None:
        self._period_ns = round(1e9 / rate_hz)
        self._deadline_ns = self._start_ns = now_ns
        self._delays_ns = deque[int](maxlen=_RECENT_SENDS)

    def next_start_ns(self, started_ns: int, sent_ns: int, speed_fraction: float) -> int:
        """`sent_ns` is -1 if nothing was sent. `speed_fraction` is the most that the next step can be of its limit."""
        last_ns = max(self._start_ns, max(started_ns, sent_ns) - self._usual_delay_ns())
        if sent_ns >= 0:
            self._delays_ns.append(sent_ns - self._start_ns)
        self._deadline_ns = max(self._deadline_ns, last_ns - _MOST_CATCH_UP * self._period_ns) + self._period_ns
        gap_ns = round(self._period_ns * min(max(speed_fraction, _SHORTEST_GAP), 1))
        self._start_ns = max(self._deadline_ns, last_ns + gap_ns)
        return self._start_ns

    def _usual_delay_ns(self) -> int:
        """The longest recent one but for outliers, and never much more than the shortest."""
        delays_ns = sorted(self._delays_ns) or [0]
        longest_ns = delays_ns[max(len(delays_ns) - 1 - _OUTLIERS, 0)]
        return min(longest_ns, delays_ns[0] + round(_MOST_JITTER * self._period_ns))
