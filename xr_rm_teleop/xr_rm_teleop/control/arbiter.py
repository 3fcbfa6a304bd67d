"""Chooses the source that drives the arm in each cycle, and gets its target."""

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.control.homing import Homing
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.control.limiter import Limiter
from xr_rm_teleop.control.request import Request
from xr_rm_teleop.control.runs.rules import Runs
from xr_rm_teleop.input.clutch import base_from_headset
from xr_rm_teleop.input.follower import HandFollower
from xr_rm_teleop.input.forward import SET_FORWARD, Forward
from xr_rm_teleop.input.hand import Hand
from xr_rm_teleop.notices import Say
from xr_rm_teleop.settings import TeleopSettings

_PRESS_AGAIN = "release Grip and press it again"


class SourceArbiter:
    """Motion begins only on a press made in that very cycle, so nothing that was held or refused starts it later."""

    def __init__(
        self, settings: TeleopSettings, kinematics: Kinematics, limiter: Limiter, hand: Hand, other_hand: Hand, say: Say
    ) -> None:
        self._settings, self._kinematics, self._limiter = settings, kinematics, limiter
        self._hand, self._say = hand, say
        self._forward = Forward(hand, other_hand, say)
        self.runs = Runs(settings, kinematics, limiter, hand, say)
        self._clutch: HandFollower | None = None
        self._homing: Homing | None = None

    @property
    def clutch_engaged(self) -> bool:
        return self._clutch is not None

    @property
    def idle(self) -> bool:
        return self._clutch is None and self._homing is None and not self.runs.open_id

    def abort(self, fault: str, now_ns: int) -> None:
        """Call in place of `request` in a cycle with a fault."""
        self._clutch = self._homing = None
        self.runs.finish(f"arm fault: {fault}")
        self.runs.update(now_ns, busy=fault)
        if self._hand.grip.take_presses() + self._hand.primary.take_presses():
            self._say(f"not moving: {fault}")

    def request(self, q_actual: Array, now_ns: int) -> Request:
        hand = self._hand
        self._forward.watch(now_ns)
        grip_pressed, home_pressed = hand.grip.take_presses(), hand.primary.take_presses()
        was_running = bool(self.runs.open_id)
        self.runs.update(now_ns, busy="the operator is moving the arm" if self._clutch or self._homing else "")
        if request := self.runs.request(q_actual, now_ns):
            return request
        if self._homing is not None:
            return self._go_home(self._homing, bool(grip_pressed), q_actual, now_ns)
        if self._clutch is not None and not hand.grip.down:
            self._clutch = None
            if not hand.fresh:
                self._say(f"holding: {self._silence()}; once it is back, {_PRESS_AGAIN}")
            elif hand.tracking_fault:
                self._say(f"holding: tracking fault, {hand.tracking_fault}; {_PRESS_AGAIN}")
        if self._forward.unknown:
            self._clutch = None
            if grip_pressed or home_pressed:
                self._say(f"not moving: the headset was recentred; {SET_FORWARD}")
            return Request()
        if grip_pressed and hand.grip.down:
            # From the commanded pose, not the measured one: else the arm would sink by its sag at every press.
            tcp = self._kinematics.forward(self._limiter.rest)
            axes = base_from_headset(self._settings, self._forward.heading_deg)
            self._clutch = HandFollower(self._settings, hand, tcp, axes)
            return Request(Source.OPERATOR)
        if self._clutch is not None:
            # Braking starts halfway to the timeout, so that the arm is still by then.
            if hand.age_s > self._settings.limits.input_timeout_s / 2:
                self._clutch.wait_at(self._kinematics.forward(self._limiter.rest))
                return Request(Source.OPERATOR)
            return Request(Source.OPERATOR, self._clutch.target(self._limiter.command.tcp, now_ns))
        if home_pressed and not (hand.gripping or was_running):  # during a run, A only ends it
            try:
                self._homing = Homing(self._settings, self._kinematics, self._limiter, now_ns)
            except Refusal as refusal:
                self._say(f"not homing: {refusal}")
            else:
                self._say("homing; Grip stops it")
                return Request(Source.HOMING)
        return Request()

    def _go_home(self, homing: Homing, grip_pressed: bool, q_actual: Array, now_ns: int) -> Request:
        request = Request()
        if grip_pressed or self._hand.gripping:
            problem = f"Grip was pressed; to drive, {_PRESS_AGAIN}"
        elif not self._hand.fresh:  # nobody could stop it
            problem = self._silence()
        else:
            request, problem = homing.request(self._limiter.command.q, q_actual, now_ns)
        if request.target is None:
            self._homing = None
            self._say(f"homing stopped: {problem}" if problem else "home")
        return request

    def _silence(self) -> str:
        return f"the {self._settings.side} controller has been silent for {self._settings.limits.input_timeout_s:g} s"
