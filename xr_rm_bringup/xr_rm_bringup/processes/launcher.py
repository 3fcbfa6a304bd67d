"""Runs the process list where ROS's `launch` is not installed."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

from act_lifecycle.dds import current_domain
from xr_rm_bringup.processes.process import LOG_ENVIRONMENT, RESPAWN_DELAY_S, STOP_DEADLINE_S, Process


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone, and the rig must still be stopped
        print(f"[act] {text}", file=sys.stderr, flush=True)


class Launcher:
    """Call `run` from a thread that outlives the rig: the processes are tied to it."""

    def __init__(self, processes: Sequence[Process]) -> None:
        self._processes = processes
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def run(self, should_stop: Callable[[], bool]) -> bool:
        """Keep the rig up until told to stop, then stop it. False if it broke or did not stop cleanly."""
        try:
            healthy = self._supervise(should_stop)
        finally:
            clean = self._stop()
        return healthy and clean

    def _supervise(self, should_stop: Callable[[], bool]) -> bool:
        start_at_s = {process.name: 0.0 for process in self._processes}
        while not should_stop():
            for process in self._processes:
                child = self._running.get(process.name)
                if child is None and time.monotonic() >= start_at_s[process.name]:
                    self._start(process)
                elif child is not None and (status := child.poll()) is not None:
                    del self._running[process.name]
                    say(process.exit_notice(status, current_domain()))
                    if process.on_exit == "stop_rig":
                        return False
                    delay_s = RESPAWN_DELAY_S if process.on_exit == "respawn" else float("inf")
                    start_at_s[process.name] = time.monotonic() + delay_s
            time.sleep(0.02)
        return True

    def _start(self, process: Process) -> None:
        # A session of its own keeps Ctrl+C away, so that the processes can be stopped in order.
        child = self._running[process.name] = subprocess.Popen(
            process.tied_command,
            env={**LOG_ENVIRONMENT, **os.environ},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        say(f"started {process.name} (pid {child.pid})")

    def _stop(self) -> bool:
        clean = True
        optional = {process.name for process in self._processes if process.on_exit == "do_without"}
        for stage in sorted({process.stop_stage for process in self._processes}):
            names = [process.name for process in self._processes if process.stop_stage == stage]
            children = {name: self._running.pop(name) for name in names if name in self._running}
            for child in children.values():
                child.send_signal(signal.SIGINT)
                child.send_signal(signal.SIGCONT)
            deadline_s = time.monotonic() + STOP_DEADLINE_S
            for name, child in children.items():
                try:
                    status = child.wait(max(0.0, deadline_s - time.monotonic()))
                except subprocess.TimeoutExpired:
                    child.kill()
                    say(f"{name} did not stop within {STOP_DEADLINE_S:g} s and was killed")
                    clean = False
                    continue
                # A process that is still importing has no handler yet, so SIGINT ends it. That is a clean stop.
                if status not in (0, -signal.SIGINT) and name not in optional:
                    say(f"{name} stopped with status {status}")
                    clean = False
        say("stopped")
        return clean
