"""A scripted operator who looks at the scene and acts only through UDP packets."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from act_lifecycle.errors import Refusal
from xr_rm_sim.operator.hands import Hands, Vector
from xr_rm_sim.scene.observation import Observation

_POLL_S = 0.025
_TIMEOUT_S = 10.0
# Longer than any lag that is worth simulating: only then is an arm that stands still known to have arrived.
_STALL_S = 1.0
_PEAK_OVER_MEAN = 1.875  # of a minimum-jerk movement's speed


class SceneObserver(Protocol):
    def observe(self) -> Observation: ...


@dataclass(frozen=True)
class Waypoint:
    tcp_m: Vector
    duration_s: float
    tolerance_m: float | None = None
    """None rounds the corner: the next movement starts before this one ends."""


@dataclass(frozen=True)
class Pick:
    in_basket: bool
    tomato_m: tuple[float, float, float]
    """Where it hung."""
    state: str | None
    """What `wait_for_state` returned at the end of the episode."""


def plan_pick(seen: Observation) -> tuple[list[Waypoint], list[Waypoint]]:
    """The way to the tomato, and from there to the basket."""
    tomato_m, basket_m = np.array(seen.tomato_m), np.array(seen.basket_m)
    outward = np.array([*tomato_m[:2], 0]) / math.hypot(*tomato_m[:2])
    reach = [Waypoint(tomato_m - 0.075 * outward, 1.4), Waypoint(tomato_m, 1.1, tolerance_m=0.004)]
    pulled_m = tomato_m - 0.07 * outward - (0, 0, 0.04)
    return reach, [Waypoint(pulled_m, 1.0), Waypoint(np.add(basket_m, (0, 0, 0.08)), 2.1, tolerance_m=0.02)]


class ScriptedOperator(Hands):
    """Every step has a deadline, and raises Refusal with what it was waiting for.

    Give it the arm's TCP speed limits: a faster hand makes the clutch slip, and the arm would miss its waypoints.
    """

    def __init__(
        self, udp_port: int, eyes: SceneObserver, speed_m_s: float = 0.6, turn_speed_deg_s: float = 120.0
    ) -> None:
        super().__init__(udp_port)
        self._speed_m_s, self._turn_speed_deg_s = speed_m_s, turn_speed_deg_s
        self._observer = eyes

    def pick(self, wait_for_state: Callable[..., str] | None = None) -> Pick:
        """One whole episode, and back home. `wait_for_state(*states)` blocks until the recorder shows one of them."""
        seen = self.wait_until_ready()
        self.press("B")
        if wait_for_state:
            wait_for_state("ARMED")
        in_basket = self.fetch_tomato()
        self.press("B")
        state = wait_for_state("SAVED", "REJECTED") if wait_for_state else None
        self.go_home()
        return Pick(in_basket, seen.tomato_m, state)

    def wait_until_ready(self) -> Observation:
        self.watch(lambda seen: seen.arms["right"].opening > 0.95, "the gripper to be open")
        return self.watch(lambda seen: seen.on_plant, "a tomato on the plant")

    def fetch_tomato(self) -> bool:
        """Grip, reach, close, carry, open, release. Returns whether the tomato ended in the basket."""
        reach, carry = plan_pick(self._observer.observe())
        self.grip()
        try:
            self.steer(reach)
            self.press("trigger")
            self.watch(lambda seen: seen.held, "the fingers to close on the tomato")
            self.rest(0.2)
            self.steer(carry)
            self.press("trigger")
            self.watch(lambda seen: seen.arms["right"].opening > 0.95, "the gripper to open")
            self.move((0, 0, 0.04), 0.7)  # The episode goes on while the tomato lands.
        finally:
            self.release()
        settled_s = time.monotonic() + 2
        return self.watch(lambda seen: seen.in_basket or time.monotonic() > settled_s, "the tomato to land").in_basket

    def go_home(self) -> None:
        self.press("A")
        self.watch(lambda seen: seen.arms["right"].at_home, "the arm to reach home")
        self.rest(0.3)  # For teleop to finish homing too: until then B is refused.

    def steer(self, waypoints: list[Waypoint]) -> None:
        """With Grip held, lead the TCP through these points, turning the gripper to face away from the base."""
        aim_m = np.array(self._observer.observe().arms["right"].tcp_m)
        for waypoint in waypoints:
            turn_deg = (0, 0, _bearing_deg(waypoint.tcp_m) - _bearing_deg(aim_m))
            wait = 0.7 if waypoint.tolerance_m is None else 1.0
            shift_m = waypoint.tcp_m - aim_m
            duration_s = max(waypoint.duration_s, self._shortest_s(shift_m, turn_deg[2]))
            self.move(shift_m, duration_s, turn_deg=turn_deg, wait=wait)
            if waypoint.tolerance_m is not None:
                self._arrive(waypoint.tcp_m, waypoint.tolerance_m)
            aim_m = waypoint.tcp_m

    def watch(self, condition: Callable[[Observation], bool], what: str, timeout_s: float = _TIMEOUT_S) -> Observation:
        deadline_s = time.monotonic() + timeout_s
        while not condition(seen := self._observer.observe()):
            if time.monotonic() > deadline_s:
                raise Refusal(f"the operator waited {timeout_s:g} s for {what}; see teleop's log for the cause")
            time.sleep(_POLL_S)
        return seen

    def _shortest_s(self, shift_m: Vector, turn_deg: float = 0.0) -> float:
        """The duration of the fastest movement that the arm keeps up with."""
        return _PEAK_OVER_MEAN * max(math.hypot(*shift_m) / self._speed_m_s, abs(turn_deg) / self._turn_speed_deg_s)

    def _arrive(self, goal_m: Vector, tolerance_m: float) -> None:
        """Wait for the arm, and correct with the hand whenever it comes to rest short of the goal."""
        resting_m, resting_since_s = np.zeros(3), 0.0

        def arrived(seen: Observation) -> bool:
            nonlocal resting_m, resting_since_s
            tcp_m = np.array(seen.arms["right"].tcp_m)
            if math.dist(tcp_m, resting_m) > 0.001:
                resting_m, resting_since_s = tcp_m, time.monotonic()
            elif time.monotonic() - resting_since_s > _STALL_S:
                # After a gap in the packets teleop wants a new Grip; otherwise one does no harm.
                self.release()
                self.grip()
                self.move(goal_m - tcp_m, 0.5 + self._shortest_s(goal_m - tcp_m))
                resting_since_s = time.monotonic()
            return math.dist(tcp_m, goal_m) <= tolerance_m

        self.watch(arrived, f"the gripper to come within {tolerance_m * 1000:g} mm of {goal_m.round(3).tolist()}")


def _bearing_deg(point_m: Vector) -> float:
    return math.degrees(math.atan2(point_m[1], point_m[0]))
