"""A scripted operator who looks at the scene and acts only through UDP packets."""

import dataclasses
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from act_lifecycle.errors import Refusal
from xr_rm_sim.client import SimClient
from xr_rm_sim.operator.hands import Hands
from xr_rm_sim.operator.tracking import Vector
from xr_rm_sim.realism import TYPICAL, Realism
from xr_rm_sim.scene.observation import ArmView, Observation

_POLL_S = 0.025
_TIMEOUT_S = 10.0
# Longer than any lag that is worth simulating: only then is an arm that stands still known to have arrived.
_STILL_S = 1.0
_STILL_M = 0.001
_ATTEMPTS = 5
_CORNER_SHARE = 0.7  # of a movement, after which the next one starts
_PEAK_OVER_MEAN = 1.875  # of a minimum-jerk movement's speed


class SceneObserver(Protocol):
    def observe(self) -> Observation: ...


@dataclass(frozen=True)
class Waypoint:
    tcp_m: Vector
    duration_s: float
    tolerance_m: float | None = None
    """None rounds the corner: the next movement starts before this one ends."""
    freedom: float = 1.0
    """How much a person varies this point, as a share of `Realism.path_spread_m`."""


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
    reach = [Waypoint(tomato_m - 0.075 * outward, 1.4, freedom=0.5), Waypoint(tomato_m, 1.1, 0.004, freedom=0.1)]
    pulled_m = tomato_m - 0.07 * outward - (0, 0, 0.04)
    return reach, [Waypoint(pulled_m, 1.0), Waypoint(np.add(basket_m, (0, 0, 0.08)), 2.1, tolerance_m=0.02)]


class _Stillness:
    """How long the TCP has stood still."""

    def __init__(self) -> None:
        self._place_m, self._since_s = (math.inf,) * 3, time.monotonic()

    def duration_s(self, arm: ArmView) -> float:
        if math.dist(arm.tcp_m, self._place_m) > _STILL_M:
            self._place_m, self._since_s = arm.tcp_m, time.monotonic()
        return time.monotonic() - self._since_s


class ScriptedOperator(Hands):
    """Every step has a deadline, and raises Refusal with what it was waiting for.

    Give it the arm's TCP speed limits: a faster hand makes the clutch slip, and the arm would miss its waypoints.
    `realism` and `seed` default to those of the simulator that it watches.
    """

    def __init__(
        self,
        udp_port: int,
        eyes: SceneObserver,
        speed_m_s: float = 0.6,
        turn_speed_deg_s: float = 120.0,
        *,
        realism: Realism | None = None,
        seed: int | None = None,
    ) -> None:
        usual_realism, usual_seed = eyes.realism() if isinstance(eyes, SimClient) else (TYPICAL, 0)
        super().__init__(udp_port, realism=realism or usual_realism, seed=usual_seed if seed is None else seed)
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
            self.steer([self._varied(waypoint) for waypoint in reach])
            self._toggle_gripper()
            self.watch(lambda seen: seen.held, "the fingers to close on the tomato")
            self.rest(0.2 * self._pace())
            self.steer([self._varied(waypoint) for waypoint in carry])
            self._toggle_gripper()
            self.watch(lambda seen: seen.arms["right"].opening > 0.95, "the gripper to open")
            self.move((0, 0, 0.04), 0.7 * self._pace())  # The episode goes on while the tomato lands.
        finally:
            self.release()
        settled_s = time.monotonic() + 2
        return self.watch(lambda seen: seen.in_basket or time.monotonic() > settled_s, "the tomato to land").in_basket

    def go_home(self) -> None:
        start_m = self._arm().tcp_m
        self._press_until("A", lambda arm: arm.at_home or math.dist(arm.tcp_m, start_m) > _STILL_M)
        self.watch(lambda seen: seen.arms["right"].at_home, "the arm to reach home")
        self.rest(0.3)  # For teleop to finish homing too: until then B is refused.

    def steer(self, waypoints: list[Waypoint]) -> None:
        """With Grip held, lead the TCP through these points, turning the gripper to face away from the base.

        If the arm stops short, as after a long stall of the link, press Grip again and go on from where it is.
        """
        start = self._arm()
        heading_offset_deg = start.heading_deg - _bearing_deg(np.array(start.tcp_m))
        remaining = waypoints
        for _ in range(_ATTEMPTS):
            if self._follow(remaining, heading_offset_deg):
                return
            self.release()
            self.grip()
            remaining = _rest_of_path(np.array(start.tcp_m), waypoints, np.array(self._arm().tcp_m))
        raise Refusal(
            f"the arm stopped short of {waypoints[-1].tcp_m.round(3).tolist()} {_ATTEMPTS} times; "
            "see teleop's log for the cause"
        )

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

    def _arm(self) -> ArmView:
        return self._observer.observe().arms["right"]

    def _pace(self) -> float:
        """A factor for a duration."""
        return 1 + self._realism.pace_spread * self._random.uniform(-1, 1)

    def _varied(self, waypoint: Waypoint) -> Waypoint:
        offset_m = waypoint.freedom * self._realism.path_spread_m * self._random.uniform(-1, 1, 3)
        return dataclasses.replace(
            waypoint, tcp_m=waypoint.tcp_m + offset_m, duration_s=waypoint.duration_s * self._pace()
        )

    def _toggle_gripper(self) -> None:
        opening = self._arm().opening
        self._press_until("trigger", lambda arm: abs(arm.opening - opening) > 0.05)

    def _press_until(self, button: str, answered: Callable[[ArmView], bool]) -> None:
        """Teleop ignores a press that begins in a long gap of the packets, so press once more if nothing happens."""
        self.press(button)
        patience_s = time.monotonic() + 2 * _STILL_S
        seen = self.watch(lambda seen: answered(seen.arms["right"]) or time.monotonic() > patience_s, button)
        if not answered(seen.arms["right"]):
            self.press(button)

    def _follow(self, waypoints: list[Waypoint], heading_offset_deg: float) -> bool:
        """Returns whether the arm followed to the end."""
        arm = self._arm()
        aim_m, aim_deg = np.array(arm.tcp_m), arm.heading_deg
        for waypoint in waypoints:
            shift_m = waypoint.tcp_m - aim_m
            turn_deg = math.remainder(_bearing_deg(waypoint.tcp_m) + heading_offset_deg - aim_deg, 360)
            duration_s = max(waypoint.duration_s, self._shortest_s(shift_m, turn_deg))
            wait = _CORNER_SHARE if waypoint.tolerance_m is None else 1.0
            self.move(shift_m, duration_s, turn_deg=(0, 0, turn_deg), wait=wait)
            if waypoint.tolerance_m is not None and not self._arrives(waypoint.tcp_m, waypoint.tolerance_m):
                return False
            aim_m, aim_deg = waypoint.tcp_m, aim_deg + turn_deg
        return True

    def _arrives(self, goal_m: Vector, tolerance_m: float) -> bool:
        """Wait until the arm is at the goal, or has come to rest short of it."""
        stillness = _Stillness()

        def near(arm: ArmView) -> bool:
            return math.dist(arm.tcp_m, goal_m) <= tolerance_m

        seen = self.watch(
            lambda seen: near(seen.arms["right"]) or stillness.duration_s(seen.arms["right"]) > _STILL_S,
            f"the gripper to come within {tolerance_m * 1000:g} mm of {goal_m.round(3).tolist()}",
        )
        return near(seen.arms["right"])


def _rest_of_path(start_m: Vector, waypoints: list[Waypoint], tcp_m: Vector) -> list[Waypoint]:
    """The waypoints from the end of the leg that is nearest to the TCP. A shorter way to the first takes less time."""
    legs = list(itertools.pairwise([start_m, *(waypoint.tcp_m for waypoint in waypoints)]))
    index = int(np.argmin([_distance_to_leg_m(tcp_m, *leg) for leg in legs]))
    first = waypoints[index]
    share_left = min(math.dist(tcp_m, first.tcp_m) / max(math.dist(*legs[index]), _STILL_M), 1)
    return [dataclasses.replace(first, duration_s=first.duration_s * (1 + share_left) / 2), *waypoints[index + 1 :]]


def _distance_to_leg_m(point_m: Vector, start_m: Vector, end_m: Vector) -> float:
    leg_m = end_m - start_m
    share = np.clip((point_m - start_m) @ leg_m / max(float(leg_m @ leg_m), _STILL_M**2), 0, 1)
    return math.dist(point_m, start_m + share * leg_m)


def _bearing_deg(point_m: Vector) -> float:
    return math.degrees(math.atan2(point_m[1], point_m[0]))
