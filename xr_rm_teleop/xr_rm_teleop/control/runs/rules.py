"""A run is the only way for a program to move the arm. A run that has ended never resumes."""

import queue
import secrets
from concurrent.futures import Future
from dataclasses import dataclass, field

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.control.homing import Homing
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.control.limiter import Limiter
from xr_rm_teleop.control.request import Request
from xr_rm_teleop.control.runs.action_queue import JOINTS, ActionQueue, Chunk, as_pose, target_rows
from xr_rm_teleop.control.runs.run_watch import RunWatch
from xr_rm_teleop.input.hand import Hand
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.devices import Command
from xr_rm_teleop.settings import TeleopSettings

ARRIVED = "arrived"
SILENCE_S = 0.5


@dataclass(frozen=True, eq=False)
class Open:
    source: int
    goal_kind: int
    goal: Array
    run_id: Future[int] = field(default_factory=Future)
    """Fails with a Refusal. Cancel it to withdraw the request."""


@dataclass(frozen=True)
class Close:
    run_id: int
    reason: str


@dataclass
class _Run:
    id: int
    source: Source
    plan: ActionQueue | Homing
    last_request_ns: int
    presses: int
    watch: RunWatch
    begun: bool = False


class Runs:
    """Any thread may fill `request_queue`. All else belongs to the control thread."""

    def __init__(
        self, settings: TeleopSettings, kinematics: Kinematics, limiter: Limiter, hand: Hand, say: Say
    ) -> None:
        self._settings, self._kinematics, self._limiter = settings, kinematics, limiter
        self._hand, self._say = hand, say
        self._run: _Run | None = None
        self.request_queue: queue.Queue[Open | Close | Chunk] = queue.Queue(maxsize=256)
        self.ended_id, self.end = 0, ""

    @property
    def open_id(self) -> int:
        return self._run.id if self._run else 0

    def finish(self, reason: str) -> None:
        if self._run:
            self._say(f"{self._run.source.name.lower()} run ended: {reason}")
            self.ended_id, self.end, self._run = self._run.id, reason, None

    def update(self, now_ns: int, busy: str) -> None:
        """Call in every cycle. `busy` says why no run may open, or is empty."""
        # Before reading the queue: its requests may be old, if this process was held up.
        if self._run and now_ns - self._run.last_request_ns > SILENCE_S * 1e9:
            self.finish(f"its owner has been silent for {SILENCE_S:g} s")
        if self._run and (self._hand.gripping or self._presses() != self._run.presses):
            self.finish("Grip was pressed" if self._hand.gripping else "a controller button was pressed")
        for _ in range(self.request_queue.qsize()):
            request = self.request_queue.get_nowait()
            if isinstance(request, Open):
                self._open(request, now_ns, busy)
            elif self._run and request.run_id == self._run.id:
                self._receive(self._run, request, now_ns)

    def request(self, q_actual: Array, now_ns: int) -> Request | None:
        """None if no run is open."""
        if (run := self._run) is None:
            return None
        if isinstance(run.plan, Homing):
            request, problem = run.plan.request(self._limiter.command.q, q_actual, now_ns)
            if request.target is None:
                self.finish(problem or ARRIVED)
            return request
        if (action := run.plan.at(now_ns)) is None:
            return Request(run.source if run.begun else Source.NONE)
        run.begun = True
        return Request(run.source, action[0], gripper=action[1])

    def review(self, wanted: Command, opening: float, now_ns: int) -> None:
        """Call once the limiter has taken its step toward `wanted`. Ends a run whose actions are implausible."""
        if (run := self._run) is None or isinstance(run.plan, Homing):
            return
        watch, allowed, contact = run.watch, self._limiter.command, self._limiter.avoidance.contact
        diverted = watch.diverted(wanted, allowed, contact) if run.source is Source.REPLAY else ""
        if reason := diverted or watch.held_back(wanted, allowed, contact) or watch.chatter(opening, now_ns):
            self.finish(reason)

    def _open(self, request: Open, now_ns: int, busy: str) -> None:
        if not request.run_id.set_running_or_notify_cancel():
            return
        try:
            if self._run:
                raise Refusal(f"a {self._run.source.name.lower()} run is open; end it first")
            if busy or self._hand.gripping:
                raise Refusal(busy or "Grip is held; release it")
            plan = self._plan(request, now_ns)
        except Refusal as refusal:
            request.run_id.set_exception(refusal)
        else:
            watch = RunWatch(1 / self._settings.control_rate_hz)
            self._run = _Run(1 + secrets.randbits(62), Source(request.source), plan, now_ns, self._presses(), watch)
            self._say(f"{self._run.source.name.lower()} run opened; Grip ends it")
            request.run_id.set_result(self._run.id)

    def _plan(self, request: Open, now_ns: int) -> ActionQueue | Homing:
        joint_count, start = len(self._kinematics.joint_names), self._limiter.rest
        if request.source in (Source.REPLAY, Source.POLICY):
            return ActionQueue(joint_count)
        if request.source != Source.HOMING:
            raise Refusal(f"source is {request.source}; a run is for replay, a policy or homing")
        goal = None
        if len(request.goal):
            [row] = target_rows(request.goal_kind, request.goal, 1, joint_count)
            goal = row if request.goal_kind == JOINTS else self._kinematics.reach(start, as_pose(row))
        return Homing(self._settings, self._kinematics, self._limiter, now_ns, goal)

    def _receive(self, run: _Run, request: Close | Chunk, now_ns: int) -> None:
        if isinstance(request, Close):
            self.finish(f"{request.reason:.200}" or "closed")
        elif not (len(request.times_ns) or len(request.targets)):
            run.last_request_ns = now_ns
        elif isinstance(run.plan, Homing):
            self.finish("a homing run takes no actions")
        else:
            try:
                run.plan.add(request, now_ns)
            except Refusal as refusal:
                self.finish(f"bad actions: {refusal}")

    def _presses(self) -> int:
        hand = self._hand
        return hand.grip.count + hand.trigger.count + hand.primary.count + hand.secondary.count
