"""What the manager knows, as standard diagnostics."""

from collections.abc import Mapping

from act_lifecycle_msgs.msg import NodeHealth
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from act_lifecycle.management.supervision import Supervisor

SUMMARY = "recording"


def diagnose(supervisor: Supervisor, health: Mapping[str, NodeHealth], now_s: float) -> list[DiagnosticStatus]:
    """A summary, then one status per node."""
    cause = supervisor.unavailable(now_s)
    level = DiagnosticStatus.ERROR if cause else DiagnosticStatus.OK
    statuses = [DiagnosticStatus(name=SUMMARY, level=level, message=cause or "available")]
    for node in supervisor.nodes.values():
        problem = node.problem(now_s)
        status = DiagnosticStatus(name=node.name, message=problem or "active")
        if node.alive(now_s):
            latest = health[node.name]
            problem_level = DiagnosticStatus.ERROR if latest.fault else DiagnosticStatus.WARN
            status.level = problem_level if problem else DiagnosticStatus.OK
            status.values = [KeyValue(key="state", value=latest.state), *latest.details]
        else:
            status.level = DiagnosticStatus.STALE
            status.values = [KeyValue(key="state", value="gone")]
        if node.last_fault:
            status.values.append(KeyValue(key="last fault", value=node.last_fault))
        statuses.append(status)
    return statuses
