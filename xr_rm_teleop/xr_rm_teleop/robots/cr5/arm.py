"""The CR5, over Dobot's V3 TCP protocol."""

import concurrent.futures
import contextlib
import math
import threading
import time

import numpy as np

from act_lifecycle.errors import Refusal
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.cr5.checks import Cr5Checks
from xr_rm_teleop.robots.cr5.link import ANSWER_S, DobotLink
from xr_rm_teleop.robots.cr5.protocol import Reply, Report, servo_p
from xr_rm_teleop.robots.devices import ArmSettings, Command, Feedback

_FIRST_RETRY_S, _LAST_RETRY_S = 0.1, 1.0
_PUMP_S = 0.01
_CLOSE_S = 3.0
_ENABLE_S = 15.0
_STILL_DRIVEN_S = 0.5


class DobotArm:
    """`read` and `send` belong to the control thread. A thread of this driver connects, listens and stops."""

    def __init__(self, settings: ArmSettings, say: Say) -> None:
        self._settings, self._say = settings, say
        self._where = f"{settings.address}:{settings.port}"
        self._checks = Cr5Checks(settings.tool_length_m)
        self.link_problem = f"connecting to {self._where}"
        self.link: DobotLink | None = None
        """While connected."""
        self.parting_request = ""
        """Made when closing, after the stop."""
        self._report: Report | None = None
        self._sent_s = -math.inf
        self._stop_wanted, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="arm link", daemon=True)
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
        self._sent_s = time.monotonic()
        return link.servo(servo_p(pose))

    def stop(self) -> None:
        self._stop_wanted.set()

    def close(self) -> None:
        self.stop()
        self._closing.set()
        self._thread.join(_CLOSE_S)

    def enable(self) -> None:
        self._order("EnableRobot()", _ENABLE_S)

    def clear_error(self) -> None:
        self._order("ClearError()", ANSWER_S)

    def call(self, request: str, timeout_s: float = ANSWER_S) -> Reply:
        """A request to the dashboard port, and its reply. Raises Refusal if there is none."""
        if (link := self.link) is None:
            raise Refusal(self.link_problem or "the arm is not connected")
        try:
            return link.ask(request, timeout_s).result(timeout_s + _ENABLE_S)
        except concurrent.futures.TimeoutError:
            raise Refusal(f"the controller at {self._where} did not answer {request}; restart it") from None

    def _order(self, request: str, timeout_s: float) -> None:
        if time.monotonic() - self._sent_s < _STILL_DRIVEN_S:
            raise Refusal("the arm is being driven; release Grip or end the run first")
        if code := self.call(request, timeout_s).code:
            raise Refusal(
                f"the controller refused {request} (code {code}); release the emergency stop, "
                "run `act arm clear`, and see that it is in TCP/IP mode"
            )

    def _keep_connected(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._closing.is_set():
            try:
                with contextlib.closing(DobotLink(self._settings)) as link:
                    while link.report is None:
                        link.pump(_PUMP_S)
                    self._pass_on_stop(link)
                    self._report, self.link, self.link_problem, retry_s = link.report, link, "", _FIRST_RETRY_S
                    self._say(f"connected to {self._where}")
                    self._watch(link)
            except Refusal as refusal:
                self.link_problem = str(refusal)
            finally:
                self.link_problem, self.link = self.link_problem or f"disconnected from {self._where}", None
            self._closing.wait(retry_s)
            retry_s = min(retry_s * 1.5, _LAST_RETRY_S)

    def _watch(self, link: DobotLink) -> None:
        """Until closed. Raises Refusal once the link is lost."""
        while not self._closing.is_set():
            self._pump(link)
            self._pass_on_stop(link)
        self._pass_on_stop(link)
        if self.parting_request:
            self._await(link, self.parting_request)

    def _pass_on_stop(self, link: DobotLink) -> None:
        """A stop that is not answered stays wanted, and is the first thing said on the next connection."""
        if self._stop_wanted.is_set():
            self._stop_wanted.clear()
            try:
                # Not on the motion port, where it would wait its turn in the queue that it is to empty.
                if code := self._await(link, "ResetRobot()").code:
                    self._say(f"the arm refused a stop (code {code}); it is sent no more targets")
            except Refusal:
                self._stop_wanted.set()
                raise

    def _await(self, link: DobotLink, request: str) -> Reply:
        reply = link.ask(request)
        while not reply.done():
            self._pump(link)
        return reply.result()

    def _pump(self, link: DobotLink) -> None:
        link.pump(_PUMP_S)
        self._report = link.report
