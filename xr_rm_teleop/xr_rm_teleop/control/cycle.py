"""One control cycle: feedback, source, QP, limiter, driver. It waits for nothing and imports no ROS."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from act_lifecycle.interfaces.codes import Source
from xr_rm_teleop.control.arbiter import SourceArbiter
from xr_rm_teleop.control.collisions.notice import ContactNotice
from xr_rm_teleop.control.faults.following import FollowingWatch
from xr_rm_teleop.control.faults.guard import Guard
from xr_rm_teleop.control.faults.last_target import LastTarget
from xr_rm_teleop.control.geometry import ORIGIN, Array, Pose, largest
from xr_rm_teleop.control.gripper import OPEN, GripperStatus, GripperWorker
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.control.limiter import Limiter
from xr_rm_teleop.control.request import Request
from xr_rm_teleop.input.hand import Hand
from xr_rm_teleop.input.packet import Packet
from xr_rm_teleop.notices import Say, Throttle
from xr_rm_teleop.robots.devices import Arm, Command, Feedback
from xr_rm_teleop.settings import TeleopSettings


@dataclass(eq=False)
class Outcome:
    """What one cycle read, computed and sent. The names are those of ActControlSample."""

    control_seq: int
    control_monotonic_ns: int
    feedback_monotonic_ns: int
    q_actual: Array
    q_qp_raw: Array
    q_target: Array
    tcp_current: Pose
    tcp_raw_target: Pose
    tcp_final_target: Pose
    tcp_command: Pose
    gripper: GripperStatus
    action_valid: bool
    tcp_command_velocity: Array = field(default_factory=lambda: np.zeros(6))
    source: Source = Source.NONE
    qp_attempted: bool = False
    qp_success: bool = False
    qp_duration_s: float = 0.0
    action_monotonic_ns: int = -1
    command_sent: bool = False
    target_clamped: bool = False
    obstacle: str = ""


class ControlCycle:
    def __init__(
        self,
        settings: TeleopSettings,
        kinematics: Kinematics,
        arm: Arm,
        gripper: GripperWorker,
        clock: Callable[[], int],
        say: Say,
    ) -> None:
        self.settings, self.kinematics = settings, kinematics
        self._arm, self._gripper, self._clock, self._say = arm, gripper, clock, say
        self.hand, self.other_hand = Hand(settings.limits), Hand(settings.limits)
        following = FollowingWatch(settings, kinematics.joint_names)
        self.guard = Guard(settings.limits, kinematics, following, say)
        self.limiter = Limiter(settings, kinematics)
        self.arbiter = SourceArbiter(settings, kinematics, self.limiter, self.hand, self.other_hand, say)
        self.send_failure_count = 0
        self._seq = -1
        self._last = LastTarget(settings.workspace, following)
        self._source = Source.NONE
        self._open_gripper = settings.gripper.open_on_start
        self._gripper_failures = 0
        self._qp_failures = Throttle()
        self._contact = ContactNotice(say)

    def run(self, packets: Iterable[Packet]) -> Outcome:
        """`packets` are those of both hands since the last cycle, oldest first."""
        feedback = self._arm.read()
        now_ns = self._clock()  # after the read, so the feedback is never from the future
        for packet in packets:
            (self.hand if packet.hand == self.settings.side else self.other_hand).receive(packet, now_ns)
        self.hand.age(now_ns)
        self.other_hand.age(now_ns)

        driven = not self.arbiter.idle or self.limiter.moving
        has_target = driven or self._last.pending
        self.guard.check(feedback, self._arm.link_problem, self.limiter.command.q if has_target else None, now_ns)
        outcome = self._holding(feedback, now_ns)
        if self.guard.fault:
            self.arbiter.abort(self.guard.fault, now_ns)
            self._last.abandon()
            if has_target:
                self._halt()
            return outcome

        if not driven:
            self._rest(outcome, now_ns)
        if outcome.gripper.failure_count != self._gripper_failures:
            self._gripper_failures = outcome.gripper.failure_count
            self.arbiter.runs.finish("the gripper failed")
        request = self.arbiter.request(outcome.q_actual, now_ns)
        if request.gripper is not None:
            outcome.gripper = self._gripper.follow(request.gripper)
        if request.stop:
            self._halt()
        # While the arm brakes, the source stays the one that moved it.
        if request.source is not Source.NONE or not self.limiter.moving:
            self._source = request.source
        outcome.source = self._source
        if request.target is not None or self.limiter.moving:
            self._send(self._compute(request, outcome), outcome)
            self._contact.report(self.limiter.avoidance.contact, now_ns)
        outcome.obstacle = self._contact.current(now_ns)
        if request.target is not None:
            self.arbiter.runs.review(Command(outcome.q_qp_raw, outcome.tcp_raw_target), outcome.gripper.target, now_ns)
        return outcome

    def _holding(self, feedback: Feedback | None, now_ns: int) -> Outcome:
        """The outcome if nothing is sent."""
        self._seq += 1
        q = feedback.q if feedback else np.zeros(len(self.kinematics.joint_names))
        tcp = self.kinematics.forward(q) if feedback else ORIGIN
        held = self._last.command or Command(q, tcp)
        return Outcome(
            control_seq=self._seq,
            control_monotonic_ns=now_ns,
            feedback_monotonic_ns=feedback.received_ns if feedback else -1,
            q_actual=q,
            q_qp_raw=held.q,
            q_target=held.q,
            tcp_current=tcp,
            tcp_raw_target=held.tcp,
            tcp_final_target=held.tcp,
            tcp_command=held.tcp,
            gripper=self._update_gripper(),
            action_valid=self._last.command is not None,
        )

    def _update_gripper(self) -> GripperStatus:
        status = self._gripper.status
        for _ in range(self.hand.trigger.take_presses()):
            if self.guard.feedback_valid:
                self._open_gripper, status = False, self._gripper.toggle()
            else:  # the command would wait in the link, and move the fingers whenever that came back
                self._say("gripper not moved: the arm is silent; press Trigger again once it is ready")
        if self._open_gripper and not self.guard.fault:
            self._open_gripper, status = False, self._gripper.request(OPEN)
        ready = self.guard.feedback_valid and status.initialised and not (status.failed or self.arbiter.runs.open_id)
        if self._gripper.analog and self.hand.stick_x and ready:
            cycles = self.settings.gripper.stick_travel_s * self.settings.control_rate_hz
            status = self._gripper.follow(status.target + self.hand.stick_x / cycles)
        return status

    def _rest(self, outcome: Outcome, now_ns: int) -> None:
        """While nobody drives: withdraw a target that the arm did not reach, and place the next motion's start."""
        if self._last.settle(outcome.q_actual, now_ns):
            self._arm.stop()
        start = self._last.next_start(outcome.q_actual, outcome.tcp_current)
        if start is not self.limiter.command.q:
            self.limiter.place(start)

    def _compute(self, request: Request, outcome: Outcome) -> Command:
        limiter, goal = self.limiter, request.target
        q, avoidance = limiter.planned.q, limiter.avoidance
        avoidance.contact = ""
        if isinstance(goal, Pose):
            outcome.tcp_raw_target = goal
            outcome.tcp_final_target = pose = limiter.limit_pose(goal)
            outcome.target_clamped = pose is not goal
            started_ns = self._clock()
            # From the plan: solving from the feedback would feed servo lag and sag into the elbow.
            goal = self.kinematics.solve(q, pose, limiter.lower, limiter.upper, avoidance.constraints(q))
            outcome.qp_duration_s = (self._clock() - started_ns) / 1e9
            outcome.qp_attempted, outcome.qp_success = True, goal is not None
            if goal is None and self._qp_failures.allows(started_ns):
                self._say(f"the QP failed ({self._qp_failures.count} so far); holding the last target")
        if goal is None:
            command = limiter.brake()
        else:
            outcome.q_qp_raw = goal
            # Homing keeps to the straight line that it has checked.
            clear = goal if request.source is Source.HOMING else avoidance.slide(q, goal)
            command = limiter.toward(clear, request.speed_rad_s, sliding=outcome.qp_attempted)
        if not outcome.qp_attempted:
            outcome.tcp_raw_target = command.tcp if goal is None else self.kinematics.forward(goal)
            outcome.tcp_final_target = command.tcp
        outcome.target_clamped |= largest(limiter.planned.q - outcome.q_qp_raw) > 1e-9 or bool(avoidance.contact)
        return command

    def _send(self, command: Command, outcome: Outcome) -> None:
        outcome.action_valid = outcome.command_sent = self._arm.send(command)
        now_ns = self._clock()
        if outcome.command_sent:
            self._last.sent(command, now_ns)
            outcome.q_target, outcome.tcp_command, outcome.action_monotonic_ns = command.q, command.tcp, now_ns
            outcome.tcp_command_velocity = self.limiter.tcp_velocity
        else:
            self.send_failure_count += 1
            reported = feedback.error if (feedback := self._arm.read()) else ""
            self.guard.trip(reported or "a target could not be sent; check the cable and the arm's power", now_ns)
            self.arbiter.abort(self.guard.fault, now_ns)
            self._halt()

    def _halt(self) -> None:
        """End the stream at once, and leave the stopping to the arm."""
        self._arm.stop()
        self.limiter.place(self.limiter.command.q)
        self._last.abandon()
