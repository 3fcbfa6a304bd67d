"""Service calls with a deadline."""

import threading
import time
from collections.abc import Callable
from typing import Any

_POLL_S = 0.01


def ask(client: Any, request: Any, timeout_s: float, give_up: Callable[[], object] = lambda: False) -> Any:
    """The reply, or None if none came in time or `give_up` said so first. Another thread must spin the node."""
    deadline_s, answered = time.monotonic() + timeout_s, threading.Event()
    future = client.call_async(request)
    future.add_done_callback(lambda _future: answered.set())
    while not future.done():
        if give_up() or time.monotonic() > deadline_s:
            client.remove_pending_request(future)
            return None
        answered.wait(_POLL_S)
    return future.result()
