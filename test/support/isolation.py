"""Keeps tests apart from each other, and from any rig on this machine."""

import fcntl
import itertools
import os
import socket
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

# Domain 0 is a real rig's. Ports of domains above 101 fall in the ephemeral range.
_DOMAINS = range(20, 100)
_turn = itertools.count(os.getpid())


@contextmanager
def claim_domain():
    for _ in _DOMAINS:
        domain_id = _DOMAINS[next(_turn) % len(_DOMAINS)]
        with Path(tempfile.gettempdir(), f"act-test-domain-{os.getuid()}-{domain_id}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield domain_id
            return
    raise RuntimeError("every test domain is in use")


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, timeout_s=20.0):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s} s for {what}"
        time.sleep(0.01)
    return value
