"""A process that stands between the rig and its terminal, so that nobody waits for a log.

It always reads, and drops what the terminal or the log file cannot take. It works on file descriptors, so it also
covers C libraries. It is a process and not a thread, so it outlives a crash and needs no share of a node's GIL.

Only the standard library: it runs as a script, and the launch file imports it.
"""

import atexit
import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

MAX_LINES = 5000
MAX_LINE_BYTES = 4096
"""A longer line counts as several."""
LINES_BEFORE_EXIT = 200
_EXITS_KEPT = 5
_EXIT_NOTICE = re.compile(rb" ended with (signal|status) \d")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_FLUSH_AT_EXIT_S = 1.0
_LINGER_S = 60.0
_LOG_FILE_VARIABLE = "_ACT_LOG_FILE"


def log_file() -> str | None:
    """Where the relay copies this process's output. None if there is no relay."""
    return os.environ.get(_LOG_FILE_VARIABLE)


def relay_output() -> None:
    """From now on, no write to stdout or stderr waits or fails, in this process or in those that it starts."""
    if log_file():
        return
    folder = os.environ.get("ROS_LOG_DIR") or Path(os.environ.get("ROS_HOME") or "~/.ros", "log")
    path = Path(folder, f"act_{time.strftime('%Y%m%d_%H%M%S')}_{os.getpid()}.log").expanduser().absolute()
    os.environ[_LOG_FILE_VARIABLE] = str(path)
    relays = []
    # One relay for both keeps their lines in order.
    for descriptors in [(1, 2)] if os.path.sameopenfile(1, 2) else [(1,), (2,)]:
        relay = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            stdin=subprocess.PIPE,
            stdout=descriptors[0],
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of Ctrl+C and Ctrl+Z
        )
        assert relay.stdin is not None
        with relay.stdin as pipe:
            for descriptor in descriptors:
                os.dup2(pipe.fileno(), descriptor)
        relays.append(relay)
    atexit.register(_flush, relays)


def _flush(relays: list["subprocess.Popen[bytes]"]) -> None:
    """Let the last lines out before the shell's prompt, unless the terminal is stalled."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(nowhere, descriptor)
    deadline_s = time.monotonic() + _FLUSH_AT_EXIT_S
    while any(relay.poll() is None for relay in relays) and time.monotonic() < deadline_s:
        time.sleep(0.002)


class Backlog:
    """Numbered lines that wait for a reader. The oldest are dropped, except those just before a process ended."""

    def __init__(self) -> None:
        self._count = 0
        self._recent: deque[tuple[int, bytes]] = deque(maxlen=MAX_LINES)
        self._before_exits: deque[tuple[int, bytes]] = deque(maxlen=_EXITS_KEPT * LINES_BEFORE_EXIT)
        self._last_exit = 0

    def __len__(self) -> int:
        return len(self._recent) + len(self._before_exits)

    def add(self, line: bytes) -> None:
        self._count += 1
        self._recent.append((self._count, line))
        if _EXIT_NOTICE.search(line):
            count = min(LINES_BEFORE_EXIT, len(self._recent), self._count - self._last_exit)
            self._before_exits.extend(reversed([self._recent.pop() for _ in range(count)]))
            self._last_exit = self._count

    def pop(self) -> tuple[int, bytes]:
        """The oldest line and its number, which counts from 1."""
        return min(filter(None, (self._recent, self._before_exits)), key=lambda lines: lines[0][0]).popleft()


class _Output(threading.Thread):
    """Writes lines to one destination, and says there how many it had to drop."""

    def __init__(self, write: Callable[[bytes], None], remedy: str) -> None:
        super().__init__(daemon=True)
        self._write, self._remedy = write, remedy
        self._backlog = Backlog()
        self._changed = threading.Condition()
        self._ended = False

    def add(self, line: bytes) -> None:
        with self._changed:
            self._backlog.add(line)
            self._changed.notify()

    def end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify()

    def run(self) -> None:
        written = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._backlog or self._ended)
                if not self._backlog:
                    return
                number, line = self._backlog.pop()
            if dropped := number - written - 1:
                line = os.fsencode(f"[act] {dropped} lines were dropped here: {self._remedy}\n") + line
            with contextlib.suppress(OSError):  # a closed terminal or a full disk; the line counts as dropped
                self._write(line)
                written = number


def _write_to_terminal(data: bytes) -> None:
    while data:
        try:
            data = data[os.write(1, data) :]
        except BlockingIOError:  # another program made the terminal non-blocking
            select.select([], [1], [], 1.0)


def _append(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(_COLOUR.sub(b"", data))


def main() -> None:
    # It ends once every writer has, so that what they say as they stop still arrives.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    path = Path(os.environ[_LOG_FILE_VARIABLE])
    outputs = (
        _Output(_write_to_terminal, f"this output was paused or too slow; see {path}"),
        _Output(lambda data: _append(path, data), "the disk was full or too slow"),
    )
    for output in outputs:
        output.start()
    while line := sys.stdin.buffer.readline(MAX_LINE_BYTES):
        for output in outputs:
            output.add(line)
    deadline_s = time.monotonic() + _LINGER_S
    for output in outputs:
        output.end()
    for output in outputs:
        output.join(max(0.0, deadline_s - time.monotonic()))


if __name__ == "__main__":
    main()
