"""Whether the rig's threads may have real-time priority."""

import resource
from concurrent.futures import ThreadPoolExecutor

from act_lifecycle.priority import Priority, prioritise_thread
from act_tools.doctor.line import Line


def check_priority() -> Line:
    needed = Priority.CONTROL.value
    with ThreadPoolExecutor(1) as trial:  # the priority ends with its thread
        if trial.submit(prioritise_thread, Priority.CONTROL).result():
            return Line("ok", "priority", f"real-time priority {needed} is allowed")
    limit, _ = resource.getrlimit(resource.RLIMIT_RTPRIO)
    remedy = f"add `YOUR_USER - rtprio {needed}` to /etc/security/limits.conf, and log in again"
    if not 0 <= limit < needed:
        remedy = "run the rig outside the container or control group that forbids it"
    text = f"real-time priority {needed} is refused (`ulimit -r` is {limit}), so other programs can spoil episodes"
    return Line("warn", "priority", f"{text}; {remedy}")
