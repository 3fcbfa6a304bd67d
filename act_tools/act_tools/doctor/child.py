"""Calls a function in a process of its own, where an SDK may crash, hang or print without harm."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar, cast

from act_lifecycle.errors import Refusal

T = TypeVar("T")
_DEADLINE_S = 60.0


class CrashError(Refusal):
    """The process did not end cleanly. `last_line` is the last line that it printed."""

    def __init__(self, how: str, last_line: str = "") -> None:
        detail = f" ({last_line})" if last_line else ""
        super().__init__(f"{how}{detail}; delete .venv and use ./run again, or see docs/install.md")


def in_child(function: Callable[..., T], *arguments: object, busy_s: float = 0.0) -> T:
    """The function's result, or its Refusal. `busy_s` is how long it is meant to run."""
    deadline_s = _DEADLINE_S + busy_s
    command, call = [sys.executable, "-m", __name__], pickle.dumps((function, arguments))
    try:
        ended = subprocess.run(command, input=call, capture_output=True, timeout=deadline_s, check=False)
    except subprocess.TimeoutExpired:
        raise CrashError(f"no result within {deadline_s:g} s") from None
    if code := ended.returncode:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        raise CrashError(f"crashed: {signal.strsignal(-code)}" if code < 0 else "failed", last_line)
    result, refusal = pickle.loads(ended.stdout)
    if refusal:
        raise Refusal(refusal)
    return cast("T", result)


def _serve() -> None:
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # the SDKs print to standard output
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            pickle.dump((function(*arguments), ""), parent)
        except Refusal as refusal:
            pickle.dump((None, str(refusal)), parent)


if __name__ == "__main__":
    _serve()
