"""What each key does, as the packets of two hands. Plain Python that is handed the time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.recorder_status import RecorderState, RecorderStatus
from xr_rm_teleop.control.gripper import CLOSED, OPEN
from xr_rm_teleop.input.keyboard.jog import HOLD_S, MOTION_KEYS, SPEEDS, Jog
from xr_rm_teleop.input.packet import Packet

_CLICK_S = 0.06
_REPEAT_DELAY_S = 0.7  # the longest usual wait for a held key's first repeat
_GRIPPER_STILL_S = 0.8  # an acknowledgement comes before the fingers arrive
_GRIPPER_DEADLINE_S = 5.0
_GRIPPER_NOISE = 0.01
_ANSWER_S, _RECORDER_S, _HOMING_S = 1.0, 15.0, 120.0
_STICK = {"[": -1.0, "]": 1.0}
_LEVELS = {str(level + 1): level for level in range(len(SPEEDS))}

Steps = Iterator[str]
"""For each packet, the button that is down: "A", "B", "Y", "Grip" or none."""


@dataclass(frozen=True)
class RigView:
    """The rig's latest state."""

    arm: str = ""
    problem: str = ""
    """Why no key can act now."""
    tcp_m: tuple[float, ...] = (0.0, 0.0, 0.0)
    lead: tuple[float, float] = (0.0, 0.0)
    running: bool = False
    """A replay or a policy drives the arm."""
    homing: bool = False
    homing_count: int = 0
    reached_home: bool = False
    gripper: float | None = None
    gripper_target: float = 0.0
    gripper_pending: bool = False
    gripper_analog: bool = False
    status: RecorderStatus | None = None
    status_count: int = 0
    result: str = ""

    @property
    def recorder_state(self) -> RecorderState | None:
        return self.status.state if self.status else None

    @property
    def episode_open(self) -> bool:
        return self.recorder_state in (RecorderState.ARMED, RecorderState.RECORDING)

    @property
    def recorder_idle(self) -> bool:
        return self.recorder_state is RecorderState.IDLE


class KeyboardOperator:
    def __init__(self, side: str, *, home: bool) -> None:
        self.side, self.home = side, home
        self.jog = Jog()
        self.message = ""
        self._rig = RigView()
        self._now_s = -math.inf
        self._steps: Steps | None = None
        self._last_key, self._last_key_s = "", -math.inf
        self._trigger_until_s = self._stick_until_s = self._gripper_asked_s = self._gripper_moved_s = -math.inf
        self._home_asked_s = self._grip_until_s = -math.inf
        self._stick = self._gripper_was = 0.0

    def stop(self) -> None:
        """End motion, and whatever start, save or discard is under way."""
        self.jog.stop()
        self._steps, self.message = None, "interrupted" if self._steps else ""
        self._stick_until_s = -math.inf

    def step(self, key: str | None, rig: RigView, now_s: float) -> tuple[Packet, Packet]:
        """The driving hand's packet and the other's."""
        step_s = now_s - self._now_s
        self._rig, self._now_s = rig, now_s
        # Teleop may still receive this keyboard's packets while its own samples do not arrive here.
        if key and (rig.running or (rig.problem and rig.homing)):
            self.stop()
            self._last_key, self._last_key_s, self._grip_until_s = key, now_s, now_s + _CLICK_S
        elif rig.problem:
            self.stop()
            self._gripper_asked_s = -math.inf
        elif key:
            self._press(key)
        button = self._next_button()
        # An episode ends where Grip was last released, so Grip is held for as long as the fingers move.
        grip = (self._gripper_busy() and rig.episode_open) or button == "Grip" or now_s < self._grip_until_s
        hand = replace(
            self.jog.packet(now_s, step_s, rig.lead, grip=grip),
            hand=self.side,
            trigger=float(now_s < self._trigger_until_s),
            axis=(self._stick if now_s < self._stick_until_s else 0.0, 0.0),
            primary=button == "A",
            secondary=button == "B",
        )
        return hand, Packet(hand="left" if self.side == "right" else "right", secondary=button == "Y")

    def _press(self, key: str) -> None:
        repeat = key == self._last_key and self._now_s - self._last_key_s < _REPEAT_DELAY_S
        confirms = (self._last_key, key) == ("x", "y") and bool(self.message)
        self._last_key, self._last_key_s = key, self._now_s
        if repeat and key in ("space", "b", "enter", "h", "y"):
            return
        homing = self._rig.homing or self._now_s < self._home_asked_s + _ANSWER_S
        self.stop()
        if homing:  # the key does nothing else
            self._steps, self._home_asked_s = self._stop_homing(), -math.inf
        elif key in MOTION_KEYS:
            self.jog.press(key, self._now_s)
        elif key in _LEVELS:
            self.jog.level = _LEVELS[key]
        elif key in ("space", "right click", *_STICK):
            self._work_gripper(key)
        elif key == "x" and self._rig.episode_open and self.side == "right":
            self.message = "discard this episode? Y discards it, any other key keeps it"
        elif confirms:
            self._steps = self._discard()
        elif steps := {"b": self._start, "enter": self._save, "h": self._go_home}.get(key):
            self._steps = steps()

    def _work_gripper(self, key: str) -> None:
        rig, now_s = self._rig, self._now_s
        if key in _STICK and rig.gripper_analog:
            self._stick, self._stick_until_s = _STICK[key], now_s + HOLD_S
        elif key in _STICK and (
            (rig.gripper is not None and rig.gripper_target == OPEN) == (key == "]")
            or now_s - self._gripper_asked_s < _REPEAT_DELAY_S  # the last toggle may not show yet
        ):
            return
        else:
            self._trigger_until_s = now_s + _CLICK_S
        self._gripper_asked_s = self._gripper_moved_s = now_s

    def _gripper_busy(self) -> bool:
        opening = self._rig.gripper or 0.0
        if self._now_s - self._gripper_moved_s >= _GRIPPER_STILL_S:
            return False
        if self._rig.gripper_pending or abs(opening - self._gripper_was) > _GRIPPER_NOISE:
            self._gripper_was, self._gripper_moved_s = opening, self._now_s
        return self._now_s - self._gripper_asked_s < _GRIPPER_DEADLINE_S

    def _next_button(self) -> str:
        try:
            return next(self._steps) if self._steps else ""
        except StopIteration:
            self.message = ""
        except Refusal as refusal:
            self.message = str(refusal)
        self._steps = None
        return ""

    def _start(self) -> Steps:
        self._require_recorder()
        if not self._rig.recorder_idle:
            raise Refusal("an episode starts only while the recorder is IDLE")
        yield from self._come_to_rest()
        if self.home:
            yield from self._go_home()
        count, self.message = self._rig.status_count, "starting"
        yield from self._hold("B", _CLICK_S)
        yield from self._wait(lambda: self._rig.status_count != count, _RECORDER_S, "the recorder did not answer")

    def _save(self) -> Steps:
        self._require_recorder()
        self.message = "saving"
        yield from self._come_to_rest()
        rig = self._rig
        if not rig.episode_open:
            raise Refusal("there is no episode to save; B starts one")
        if rig.recorder_state is RecorderState.RECORDING and not rig.gripper_analog and rig.gripper == CLOSED:
            raise Refusal("not saved yet: an episode must end with the gripper open; press Space, then Enter")
        yield from self._hold("B", _CLICK_S)
        yield from self._end_episode("")

    def _discard(self) -> Steps:
        self.message = "discarding; any key keeps the episode"
        yield from self._end_episode("Y")

    def _end_episode(self, button: str) -> Steps:
        yield from self._wait(lambda: not self._rig.episode_open, _RECORDER_S, "the recorder did not answer", button)
        if self.home:
            yield from self._wait(lambda: self._rig.recorder_idle, _RECORDER_S, "not homing: no result")
            yield from self._go_home()

    def _go_home(self) -> Steps:
        if self._rig.episode_open and self.side == "right":
            raise Refusal("homing would spoil the episode; save or discard it first")
        self.message = "homing; any key stops it"
        yield from self._come_to_rest()
        count, self._home_asked_s = self._rig.homing_count, self._now_s
        yield from self._hold("A", _CLICK_S)
        refused = "homing was refused; the rig's terminal says why"
        yield from self._wait(lambda: self._rig.homing_count != count, _ANSWER_S, refused)
        self._home_asked_s = -math.inf
        yield from self._wait(lambda: not self._rig.homing, _HOMING_S, "the arm is still homing")
        if not self._rig.reached_home:
            raise Refusal("the arm did not get home; the rig's terminal says why")

    def _stop_homing(self) -> Steps:
        yield from self._hold("Grip", _CLICK_S)
        raise Refusal("homing was stopped")

    def _require_recorder(self) -> None:
        if self.side != "right" or not self._rig.status:
            raise Refusal("no recorder follows this arm")

    def _come_to_rest(self) -> Steps:
        """B and A count only with Grip released."""
        while self._gripper_busy():
            yield ""
        yield from self._hold("", _CLICK_S)

    def _hold(self, button: str, duration_s: float) -> Steps:
        until_s = self._now_s + duration_s
        while self._now_s < until_s:
            yield button

    def _wait(self, done: Callable[[], bool], timeout_s: float, otherwise: str, button: str = "") -> Steps:
        deadline_s = self._now_s + timeout_s
        while not done():
            if self._now_s > deadline_s:
                raise Refusal(otherwise)
            yield button
