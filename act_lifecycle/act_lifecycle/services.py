"""Service calls with a deadline."""

import threading
import time
from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import GetAvailableTransitions
from rcl_interfaces.srv import GetParameters, ListParameters

_POLL_S = 0.01
# DDS drops a reply if the server has not yet discovered a new client. These only read, so they are safe to send again.
_READ_ONLY = (GetParameters, ListParameters, GetAvailableTransitions)
_RESEND_S = 1.0


def ask(client: Any, request: Any, timeout_s: float, give_up: Callable[[], object] = lambda: False) -> Any:
    """The reply, or None if none came in time or `give_up` said so first. Another thread must spin the node."""
    started_s, answered = time.monotonic(), threading.Event()
    futures: list[Any] = []
    try:
        while True:
            waited_s = time.monotonic() - started_s
            if not futures or (client.srv_type in _READ_ONLY and waited_s > len(futures) * _RESEND_S):
                futures.append(client.call_async(request))
                futures[-1].add_done_callback(lambda _future: answered.set())
            for future in futures:
                if future.done():
                    return future.result()
            if give_up() or waited_s > timeout_s:
                return None
            answered.wait(_POLL_S)
    finally:
        for future in futures:
            client.remove_pending_request(future)
