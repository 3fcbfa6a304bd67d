"""Two simulated PICO controllers that stream UDP packets, as a headset's bridge does."""

import json
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from act_lifecycle.errors import Refusal
from xr_rm_sim.operator.tracking import TrackedHand, Vector, turned
from xr_rm_sim.operator.wifi import WifiLink
from xr_rm_sim.realism import TYPICAL, Realism

H = TypeVar("H", bound="Hands")

_PRESS_S = 0.1
_DEADLINE_S = 10.0
_MAX_FRAMES_IN_FLIGHT = 1024
# A stalled sender slows the motion down; it never makes the hand jump.
_MAX_STEP_S = 0.03
# The headset has x right, y up and z backward.
_WORLD_TO_HEADSET = np.array([[0.0, -1, 0], [0, 0, 1], [-1, 0, 0]])
_BUTTONS = {
    "A": ("right", "primary"),
    "B": ("right", "secondary"),
    "X": ("left", "primary"),
    "Y": ("left", "secondary"),
}


@dataclass
class _Movement:
    """One minimum-jerk movement. People overlap these, and so may callers."""

    shift_m: Vector
    turn_rad: Vector
    duration_s: float
    phase: float = 0.0

    def advance(self, step_s: float) -> float:
        """Returns the share of the movement made in this step."""
        before, self.phase = self.phase, min(self.phase + step_s / self.duration_s, 1.0)
        return _minimum_jerk(self.phase) - _minimum_jerk(before)


@dataclass
class _Hand:
    position_m: Vector
    tracked: TrackedHand
    quaternion: Vector = field(default_factory=lambda: np.array([0.0, 0, 0, 1]))
    down: set[str] = field(default_factory=set)
    movements: list[_Movement] = field(default_factory=list)

    def advance(self, step_s: float) -> None:
        for movement in self.movements:
            share = movement.advance(step_s)
            self.position_m = self.position_m + share * movement.shift_m
            self.quaternion = turned(self.quaternion, share * movement.turn_rad)
        self.movements = [movement for movement in self.movements if movement.phase < 1]

    def packet(self, time_s: float) -> dict[str, Any]:
        position_m, quaternion = self.tracked.measure(time_s, self.position_m, self.quaternion)
        return {
            "grip": "grip" in self.down,
            "trigger": float("trigger" in self.down),
            "axis": [0.0, 0.0],
            "buttons": {button: button in self.down for button in ("primary", "secondary")},
            "pos": position_m.tolist(),
            "quat": quaternion.tolist(),
        }


class _Frame(NamedTuple):
    """Both hands at one moment, on their way over the link."""

    hand_time_s: float
    arrival_s: float
    packets: list[bytes]


class Hands:
    """Streams both hands to 127.0.0.1 inside `with`. Movements are in the world: x forward, y left, z up."""

    def __init__(self, udp_port: int, *, realism: Realism = TYPICAL, seed: int = 0) -> None:
        self._address = ("127.0.0.1", udp_port)
        self._realism = realism
        link_random, left_random, right_random, self._random = np.random.default_rng(seed).spawn(4)
        self._link = WifiLink(realism, link_random)
        self._hands = {
            "left": _Hand(np.array([-0.2, -0.4, -0.3]), TrackedHand(realism, left_random)),
            "right": _Hand(np.array([0.2, -0.4, -0.3]), TrackedHand(realism, right_random)),
        }
        self._in_flight: deque[_Frame] = deque(maxlen=_MAX_FRAMES_IN_FLIGHT)
        self._time_s = self._delivered_time_s = 0.0
        self._began_s = time.monotonic()
        self._stalled_until_s = -math.inf
        self._last_arrival_s = math.inf
        self.longest_gap_s = 0.0
        """Between two arrivals, since Grip was last pressed. A pause does not count."""
        self._paused = self._closing = False
        self._ticked = threading.Condition()
        self._thread = threading.Thread(target=self._stream, name="hands", daemon=True)

    def __enter__(self: H) -> H:
        self._thread.start()
        self.rest(2 * _PRESS_S)  # Teleop must see every button up before it accepts a press.
        self._wait_for_delivery()
        return self

    def __exit__(self, *_: object) -> None:
        with self._ticked:
            for hand in self._hands.values():
                hand.down.clear()
        self.rest(_PRESS_S)
        self._wait_for_delivery()
        self._closing = True
        self._thread.join(5)

    def rest(self, duration_s: float) -> None:
        """Go on streaming for this long."""
        with self._ticked:
            until_s = self._time_s + duration_s
            self._wait_for(lambda: self._time_s >= until_s, 2 * duration_s)

    def set_button(self, button: str, down: bool, hand: str = "right") -> None:
        """A, B, X or Y; or grip or trigger, of `hand`. Returns once some packets have carried it."""
        self._set_button(button, down, hand)
        self.rest(_PRESS_S)
        self._wait_for_delivery()

    def press(self, button: str, hold_s: float = _PRESS_S, hand: str = "right") -> None:
        self._set_button(button, True, hand)
        self.rest(max(hold_s, _PRESS_S))  # A finger does not wait for the link, so a whole press may be in one burst.
        self.set_button(button, False, hand)

    def grip(self, hand: str = "right") -> None:
        self.set_button("grip", True, hand)

    def release(self, hand: str = "right") -> None:
        self.set_button("grip", False, hand)

    def move(
        self,
        shift_m: Sequence[float] | Vector = (0, 0, 0),
        duration_s: float = 1.0,
        *,
        turn_deg: Sequence[float] = (0, 0, 0),
        hand: str = "right",
        wait: float = 1.0,
    ) -> None:
        """Shift a hand and turn it by a rotation vector. Returns after the share `wait` of the duration.

        A duration of 0 is a jump within one packet.
        """
        movement = _Movement(
            _WORLD_TO_HEADSET @ shift_m, _WORLD_TO_HEADSET @ np.radians(turn_deg), max(duration_s, 1e-9)
        )
        with self._ticked:
            self._hands[hand].movements.append(movement)
        self.rest(wait * movement.duration_s)

    def stall(self, duration_s: float) -> None:
        """From now on, hold the packets back for this long, and then deliver them in one burst. Returns at once."""
        with self._ticked:
            self._stalled_until_s = time.monotonic() + duration_s

    def wait_out_stalls(self, longer_than_s: float, within_s: float) -> None:
        """If the link is in such a stall, or will be within this time, rest until it is over."""
        with self._ticked:
            now_s = time.monotonic() - self._began_s
            stalls = self._link.stalls_before(now_s + within_s)
        if ends_s := [stall.end_s for stall in stalls if stall.end_s - stall.start_s > longer_than_s]:
            self.rest(ends_s[-1] - now_s + _PRESS_S)

    def pause(self) -> None:
        """Send nothing, as when the headset sleeps. Hands and buttons still move."""
        with self._ticked:
            self._paused = True

    def resume(self) -> None:
        with self._ticked:
            self._paused = False

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        try:
            yield
        finally:
            self.resume()

    def _set_button(self, button: str, down: bool, hand: str) -> None:
        if button not in (*_BUTTONS, "grip", "trigger"):
            raise Refusal(f"there is no button {button!r}; use one of {', '.join(_BUTTONS)}, grip or trigger")
        hand, name = _BUTTONS.get(button, (hand, button))
        with self._ticked:
            if down:
                self._hands[hand].down.add(name)
                if name == "grip":
                    self.longest_gap_s = 0.0
            else:
                self._hands[hand].down.discard(name)

    def _wait_for_delivery(self) -> None:
        with self._ticked:
            until_s = self._time_s
            self._wait_for(lambda: self._delivered_time_s >= until_s, self._stalled_until_s - time.monotonic())

    def _wait_for(self, condition: Callable[[], bool], expected_s: float) -> None:
        if not self._ticked.wait_for(condition, _DEADLINE_S + max(expected_s, 0)):
            raise Refusal("the operator's hands are not streaming; use them inside `with`")

    def _stream(self) -> None:
        self._began_s = began_s = due_s = sampled_s = time.monotonic()
        began_unix_ns = time.time_ns()
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            while not self._closing:
                with self._ticked:
                    now_s = time.monotonic()
                    if now_s >= due_s:
                        step_s, sampled_s = min(now_s - sampled_s, _MAX_STEP_S), now_s
                        packets = self._sample(step_s, began_unix_ns + round((now_s - began_s) * 1e9))
                        arrival_s = began_s + self._link.arrival_s(now_s - began_s)
                        self._in_flight.append(_Frame(self._time_s, max(arrival_s, self._stalled_until_s), packets))
                        due_s = max(due_s + 1 / self._realism.headset_rate_hz, now_s)
                    self._deliver(sender, now_s)
                    self._ticked.notify_all()
                    wake_s = min(due_s, self._in_flight[0].arrival_s) if self._in_flight else due_s
                time.sleep(max(wake_s - time.monotonic(), 0))

    def _sample(self, step_s: float, stamp_ns: int) -> list[bytes]:
        """Move the hands on, and return their packets."""
        self._time_s += step_s
        packets = []
        for side, hand in self._hands.items():
            hand.advance(step_s)
            packets.append(json.dumps({"hand": side, "stamp_ns": stamp_ns, **hand.packet(self._time_s)}).encode())
        return [] if self._paused else packets

    def _deliver(self, sender: socket.socket, now_s: float) -> None:
        while self._in_flight and self._in_flight[0].arrival_s <= now_s:
            frame = self._in_flight.popleft()
            self.longest_gap_s = max(self.longest_gap_s, now_s - self._last_arrival_s)
            self._delivered_time_s, self._last_arrival_s = frame.hand_time_s, now_s
            if not self._paused:
                for packet in frame.packets:
                    sender.sendto(packet, self._address)


def _minimum_jerk(phase: float) -> float:
    return phase**3 * (10 - 15 * phase + 6 * phase**2)
