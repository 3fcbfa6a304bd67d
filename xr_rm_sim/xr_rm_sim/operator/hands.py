"""Two simulated PICO controllers that stream UDP packets, as a headset's bridge does."""

import json
import math
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from act_lifecycle.errors import Refusal

Vector = NDArray[np.float64]
H = TypeVar("H", bound="Hands")

_RATE_HZ = 80
_PRESS_S = 0.1
# A stalled sender slows the motion down; it never makes the hand jump.
_MAX_STEP_S = 0.03
# The headset has x right, y up and z backward.
_WORLD_TO_HEADSET = np.array([[0.0, -1, 0], [0, 0, 1], [-1, 0, 0]])
_TREMOR_HZ = np.array([7.3, 8.9, 10.1])
_TREMOR_M, _TREMOR_RAD = 5e-5, 2e-4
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
    quaternion: Vector = field(default_factory=lambda: np.array([0.0, 0, 0, 1]))
    down: set[str] = field(default_factory=set)
    movements: list[_Movement] = field(default_factory=list)

    def advance(self, step_s: float) -> None:
        for movement in self.movements:
            share = movement.advance(step_s)
            self.position_m = self.position_m + share * movement.shift_m
            self.quaternion = _turned(self.quaternion, share * movement.turn_rad)
        self.movements = [movement for movement in self.movements if movement.phase < 1]

    def packet(self, time_s: float) -> dict[str, Any]:
        tremor = np.sin(math.tau * time_s * _TREMOR_HZ)
        return {
            "grip": "grip" in self.down,
            "trigger": float("trigger" in self.down),
            "axis": [0.0, 0.0],
            "buttons": {button: button in self.down for button in ("primary", "secondary")},
            "pos": (self.position_m + _TREMOR_M * tremor).tolist(),
            "quat": _turned(self.quaternion, _TREMOR_RAD * tremor).tolist(),
        }


class Hands:
    """Streams both hands to 127.0.0.1 inside `with`. Movements are in the world: x forward, y left, z up."""

    def __init__(self, udp_port: int) -> None:
        self._address = ("127.0.0.1", udp_port)
        self._hands = {"left": _Hand(np.array([-0.2, -0.4, -0.3])), "right": _Hand(np.array([0.2, -0.4, -0.3]))}
        self._time_s = 0.0
        self._paused = self._closing = False
        self._ticked = threading.Condition()
        self._thread = threading.Thread(target=self._stream, name="hands", daemon=True)

    def __enter__(self: H) -> H:
        self._thread.start()
        self.rest(2 * _PRESS_S)  # Teleop must see every button up before it accepts a press.
        return self

    def __exit__(self, *_: object) -> None:
        with self._ticked:
            for hand in self._hands.values():
                hand.down.clear()
        self.rest(_PRESS_S)
        self._closing = True
        self._thread.join(5)

    def rest(self, duration_s: float) -> None:
        """Go on streaming for this long."""
        with self._ticked:
            until_s = self._time_s + duration_s
            if not self._ticked.wait_for(lambda: self._time_s >= until_s, 10 + 2 * duration_s):
                raise Refusal("the operator's hands are not streaming; use them inside `with`")

    def set_button(self, button: str, down: bool, hand: str = "right") -> None:
        """A, B, X or Y; or grip or trigger, of `hand`. Returns once some packets have carried it."""
        if button not in (*_BUTTONS, "grip", "trigger"):
            raise Refusal(f"there is no button {button!r}; use one of {', '.join(_BUTTONS)}, grip or trigger")
        hand, name = _BUTTONS.get(button, (hand, button))
        with self._ticked:
            if down:
                self._hands[hand].down.add(name)
            else:
                self._hands[hand].down.discard(name)
        self.rest(_PRESS_S)

    def press(self, button: str, hold_s: float = _PRESS_S, hand: str = "right") -> None:
        self.set_button(button, True, hand)
        self.rest(hold_s - _PRESS_S)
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

    def pause(self) -> None:
        """Send nothing, as across a Wi-Fi gap. Hands and buttons still move."""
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

    def _stream(self) -> None:
        due_s = last_s = time.monotonic()
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            while not self._closing:
                now_s = time.monotonic()
                step_s, last_s = min(now_s - last_s, _MAX_STEP_S), now_s
                with self._ticked:
                    self._time_s += step_s
                    for side, hand in self._hands.items():
                        hand.advance(step_s)
                        if not self._paused:
                            sender.sendto(
                                json.dumps({"hand": side, **hand.packet(self._time_s)}).encode(), self._address
                            )
                    self._ticked.notify_all()
                due_s = max(due_s + 1 / _RATE_HZ, now_s)
                time.sleep(max(due_s - time.monotonic(), 0))


def _minimum_jerk(phase: float) -> float:
    return phase**3 * (10 - 15 * phase + 6 * phase**2)


def _turned(quaternion: Vector, turn_rad: Vector) -> Vector:
    """An x, y, z, w quaternion, turned about the fixed axes."""
    angle = math.hypot(*turn_rad)
    x, y, z = turn_rad * (math.sin(angle / 2) / angle if angle else 0.5)
    w = math.cos(angle / 2)
    turned: Vector = np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]) @ quaternion
    return turned
