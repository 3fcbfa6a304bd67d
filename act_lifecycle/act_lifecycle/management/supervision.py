"""The manager's rules: which transition each node needs now. Only what failed is restored."""

from dataclasses import dataclass

from act_lifecycle.interfaces.codes import UNLOADED
from act_lifecycle.management.settings import ManagerSettings

# A transition that has not begun by then is requested again: a respawned node can miss early requests.
_RESEND_S = 0.3
# Active for this long, a node has recovered, and its next fault starts the back-off anew.
_RECOVERED_S = 10.0
_STEADY_STATES = ("unconfigured", "inactive", "active")


@dataclass(frozen=True)
class Report:
    """What a heartbeat says. Requests are judged by these alone, so a lost reply costs nothing."""

    boot_id: int
    state: str
    fault: str = ""
    transition_count: int = 0


class WatchedNode:
    """What the manager knows and intends about one node."""

    def __init__(self, name: str, settings: ManagerSettings) -> None:
        self.name = name
        self.report: Report | None = None
        self.held_in = ""
        """The state that a person put it in. It outlasts a respawn, and ends when they activate or unload it."""
        self.last_fault = ""
        self._settings = settings
        self._heard_s = self._asked_s = self._retry_at_s = float("-inf")
        self._active_since_s = float("inf")
        self._retry_wait_s = settings.first_retry_s
        self._configured_by_manager = False

    def observe(self, report: Report, now_s: float) -> None:
        earlier, self.report, self._heard_s = self.report, report, now_s
        if report == earlier:
            return
        if earlier is None or report.boot_id != earlier.boot_id:
            # A node that has only ever been configured was on its way up when the last manager ended.
            just_configured = report.state == "inactive" and report.transition_count == 1
            self._configured_by_manager = report.state == "configuring" or just_configured
            self._asked_s = float("-inf")
            self.retry_at_once()
        elif report.transition_count != earlier.transition_count:
            self._asked_s = float("-inf")
            if report.fault:
                self._back_off(now_s)
        if report.state == "active" and not report.fault:
            self._active_since_s = now_s
        self.last_fault = report.fault or self.last_fault

        if report.state in ("activating", "active", UNLOADED):
            self.held_in, self._configured_by_manager = "", False
        elif not report.fault:
            cleaned_up = report.state == "unconfigured" and report.transition_count > 0
            if cleaned_up or (report.state == "inactive" and not self._configured_by_manager):
                self.held_in, self._configured_by_manager = report.state, False

    def retry_at_once(self) -> None:
        self._retry_at_s = float("-inf")

    def alive(self, now_s: float) -> bool:
        return now_s - self._heard_s <= self._settings.heartbeat_timeout_s

    def steady(self, now_s: float) -> bool:
        """Whether it is alive and in no transition, so that it can accept a request."""
        return self.report is not None and self.alive(now_s) and self.report.state in _STEADY_STATES

    def off_by_choice(self, now_s: float) -> bool:
        """Whether only a person's choice keeps it from working."""
        if self.report is None or self.report.fault or not self.alive(now_s):
            return False
        return bool(self.held_in) or self.report.state == UNLOADED

    def problem(self, now_s: float) -> str:
        """Why it is not working; empty if it is."""
        if self.report is None:
            return f"{self.name} has not started yet"
        if not self.alive(now_s):
            return f"{self.name} is silent: its process is dead or frozen"
        if self.report.fault:
            return self.report.fault if self.name in self.report.fault else f"{self.name}: {self.report.fault}"
        if self.report.state == UNLOADED:
            return f"{self.name} was unloaded by hand; `ros2 component load` resumes"
        if self.held_in:
            verb = "activate" if self.report.state == "inactive" else "configure"
            return f"{self.name} was made {self.held_in} by hand; `act lifecycle set {self.name} {verb}` resumes"
        return "" if self.report.state == "active" else f"{self.name} is {self.report.state}"

    def request(self, now_s: float, may_start: bool) -> str | None:
        """The transition to ask for now, if any."""
        if self.report is None or not self.steady(now_s) or now_s - self._asked_s < _RESEND_S:
            return None
        state = self.report.state
        due = now_s >= self._retry_at_s
        if state == "active" and self.report.fault:
            transition = "deactivate"
        elif state == "unconfigured" and due and (self.held_in == "inactive" or (may_start and not self.held_in)):
            transition, self._configured_by_manager = "configure", True
        elif state == "inactive" and due and may_start and not self.held_in:
            transition = "activate"
        else:
            return None
        self._asked_s = now_s
        return transition

    def _back_off(self, now_s: float) -> None:
        if now_s - self._active_since_s >= _RECOVERED_S:
            self._retry_wait_s = self._settings.first_retry_s
        self._active_since_s = float("inf")
        self._retry_at_s = now_s + self._retry_wait_s
        self._retry_wait_s = min(2 * self._retry_wait_s, self._settings.longest_retry_s)


class Supervisor:
    """Brings stages up in order: a node starts only while all those of earlier stages are working."""

    def __init__(self, settings: ManagerSettings) -> None:
        self.stages = [[WatchedNode(name, settings) for name in stage.split()] for stage in settings.stages]
        self.nodes = {node.name: node for stage in self.stages for node in stage}
        self.samples_seen = not settings.sample_topic

    def requests(self, now_s: float) -> list[tuple[str, str]]:
        """(node, transition) pairs to send now."""
        requests, may_start = [], self.samples_seen
        for stage in self.stages:
            for node in stage:
                if not may_start and not node.held_in:
                    # It failed because of an earlier stage, so it needs no back-off once that stage works.
                    node.retry_at_once()
                if transition := node.request(now_s, may_start):
                    requests.append((node.name, transition))
            may_start = may_start and not any(node.problem(now_s) for node in stage)
        return requests

    def off_by_choice(self, now_s: float) -> bool:
        """Whether the cause that `unavailable` gives is a person's choice."""
        first = next((node for node in self.nodes.values() if node.problem(now_s)), None)
        return self.samples_seen and first is not None and first.off_by_choice(now_s)

    def unavailable(self, now_s: float) -> str:
        """The earliest cause that keeps the last stage from working; empty if it works."""
        problem = next(filter(None, (node.problem(now_s) for node in self.nodes.values())), "")
        return "waiting for teleop's first control sample" if problem and not self.samples_seen else problem
