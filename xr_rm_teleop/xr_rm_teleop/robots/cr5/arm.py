"""The CR5, over Dobot's V3 TCP protocol."""

import concurrent.futures
import contextlib
import math
import time

import numpy as np

from act_lifecycle.errors import Refusal
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.cr5.checks import READY_MODES, Cr5Checks
from xr_rm_teleop.robots.cr5.link import ANSWER_S, DobotLink
from xr_rm_teleop.robots.cr5.protocol import Reply, Report, servo_p
from xr_rm_teleop.robots.devices import ArmSettings, Command, Feedback
from xr_rm_teleop.robots.reconnecting import CLOSE_TIMEOUT_S, ReconnectingArm

_LONGEST_RETRY_S = 1.0
_POLL_S = 0.01
_ENABLE_S = 15.0
_STILL_DRIVEN_S = 0.5


class DobotArm(ReconnectingArm):
    """`read` and `send` belong to the control thread. A thread of this driver connects, listens and stops."""

    def __init__(self, settings: ArmSettings, say: Say) -> None:
        super().__init__(settings, say, _LONGEST_RETRY_S)
        self._checks = Cr5Checks(settings.tool_length_m)
        self.link: DobotLink | None = None
        """While connected."""
        self.request_on_close = ""
        """Sent when closing, after the stop."""
        self._report: Report | None = None
        self._sent_s = -math.inf
        self._thread.start()

    def read(self) -> Feedback | None:
        if (report := self._report) is None:
            return None
        error = self._checks.problem(report)
        if (link := self.link) and (code := link.refused_code):
            link.refused_code = 0
            error = error or f"the controller refused a target (code {code}); see the teach pendant"
        return Feedback(report.q, report.measured_ns, error)

    def send(self, command: Command) -> bool:
        link, pose = self.link, self._checks.for_controller(command.tcp)
        if link is None or pose is None or not np.isfinite(pose.position).all():
            return False
        if not (link.report and link.report.queue_runs):  # the target would wait there, and could be run much later
            return False
        self._sent_s = time.monotonic()
        return link.servo(servo_p(pose))

    def close(self) -> None:
        self.stop()
        self._closing.set()
        self._thread.join(CLOSE_TIMEOUT_S)

    def enable(self) -> None:
        """Also restarts a stopped motion queue, but only after the controller has agreed to empty it."""
        self._require_not_driven()
        report = self._next_report()
        if not report.queue_runs:
            self.call("ResetRobot()")  # in case enabling restarts the queue; a disabled arm may refuse
        if report.queue_runs or report.mode not in READY_MODES:
            self._switch("EnableRobot()", _ENABLE_S)
        if not self._next_report().queue_runs:
            self._switch("ResetRobot()", ANSWER_S)
            self._switch("Continue()", ANSWER_S)

    def clear_error(self) -> None:
        self._switch("ClearError()", ANSWER_S)

    def call(self, request: str, timeout_s: float = ANSWER_S) -> Reply:
        """A request to the dashboard port, and its reply. Raises Refusal if there is none."""
        if (link := self.link) is None:
            raise Refusal(self.link_problem or "the arm is not connected")
        try:
            return link.ask(request, timeout_s).result(timeout_s + _ENABLE_S)
        except concurrent.futures.TimeoutError:
            raise Refusal(f"the controller at {self._where} did not answer {request}; restart it") from None

    def _next_report(self) -> Report:
        """The first one that was measured after this call. Raises Refusal."""
        asked_ns = time.monotonic_ns()
        while self.link is not None and time.monotonic_ns() - asked_ns < ANSWER_S * 1e9:
            if (report := self._report) and report.measured_ns > asked_ns:
                return report
            time.sleep(_POLL_S)
        raise Refusal(self.link_problem or "the arm is not connected")

    def _require_not_driven(self) -> None:
        if time.monotonic() - self._sent_s < _STILL_DRIVEN_S:
            raise Refusal("the arm is being driven; release Grip or end the run first")

    def _switch(self, request: str, timeout_s: float) -> None:
        self._require_not_driven()
        if code := self.call(request, timeout_s).code:
            raise Refusal(
                f"the controller refused {request} (code {code}); release the emergency stop, "
                "run `act arm clear`, and see that it is in TCP/IP mode"
            )

    def _run_connection(self, cleanup: contextlib.ExitStack) -> None:
        link = DobotLink(self._settings)
        try:
            while link.report is None:
                link.poll(_POLL_S)
            self._send_stop_if_wanted(link)
            self._report, self.link = link.report, link
            self._mark_connected()
            self._say(f"connected to {self._where}")
            self._watch(link)
        finally:
            self.link = None
            link.close()

    def _watch(self, link: DobotLink) -> None:
        """Until closed. Raises Refusal once the link is lost."""
        while not self._closing.is_set():
            self._poll(link)
            self._send_stop_if_wanted(link)
        self._send_stop_if_wanted(link)
        if self.request_on_close:
            self._await(link, self.request_on_close)

    def _send_stop_if_wanted(self, link: DobotLink) -> None:
        if self._stop_wanted.is_set():
            self._stop_wanted.clear()
            try:
                # Not on the motion port, where it would wait behind the targets that it must cancel.
                if code := self._await(link, "ResetRobot()").code:
                    self._say(f"the arm refused a stop (code {code}); it is sent no more targets")
            except Exception:
                self._stop_wanted.set()
                raise

    def _await(self, link: DobotLink, request: str) -> Reply:
        reply = link.ask(request)
        while not reply.done():
            self._poll(link)
        return reply.result()

    def _poll(self, link: DobotLink) -> None:
        link.poll(_POLL_S)
        self._report = link.report
