"""When a headset's packets arrive. Handed the time."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from xr_rm_sim.realism import Realism


class Stall(NamedTuple):
    start_s: float
    end_s: float


_NEVER = Stall(math.inf, math.inf)


def random_stalls(realism: Realism, random: np.random.Generator) -> Iterator[Stall]:
    """From time 0 on. The waits between stalls are exponential, and so is their length above the shortest."""
    end_s = 0.0
    while realism.stalls_per_s:
        start_s = end_s + random.exponential(1 / realism.stalls_per_s)
        length_s = realism.shortest_stall_s + random.exponential(realism.mean_stall_s - realism.shortest_stall_s)
        end_s = start_s + min(length_s, realism.longest_stall_s)
        yield Stall(start_s, end_s)


class WifiLink:
    """TCP over Wi-Fi: nothing is lost or reordered, so what a stall holds back arrives in one burst.

    `stalls`, in order of time, replaces the random ones.
    """

    def __init__(self, realism: Realism, random: np.random.Generator, stalls: Iterable[Stall] | None = None) -> None:
        self._jitter_s = realism.link_jitter_s
        # Separate streams, so that the stalls do not depend on how many packets were sent.
        self._random, stall_random = random.spawn(2)
        stalls = random_stalls(realism, stall_random) if stalls is None else stalls
        self._stalls: Iterator[Stall] = itertools.chain(stalls, [_NEVER])
        self._stall = next(self._stalls)
        self._last_arrival_s = -math.inf

    def stalls_before(self, time_s: float) -> list[Stall]:
        """The stalls that have not ended yet, and that start before this time."""
        self._stalls, ahead = itertools.tee(self._stalls)
        upcoming = itertools.chain([self._stall], ahead)
        return list(itertools.takewhile(lambda stall: stall.start_s < time_s, upcoming))

    def arrival_s(self, sent_s: float) -> float:
        """Call it once for each packet, in the order of sending."""
        arrival_s = sent_s + self._random.exponential(self._jitter_s)
        while self._stall.end_s <= sent_s:
            self._stall = next(self._stalls)
        if arrival_s >= self._stall.start_s:
            arrival_s = max(arrival_s, self._stall.end_s)
        self._last_arrival_s = max(arrival_s, self._last_arrival_s)
        return self._last_arrival_s
