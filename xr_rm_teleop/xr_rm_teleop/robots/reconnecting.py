"""The part that every network driver shares: a thread that connects, and reconnects after any failure."""

import abc
import contextlib
import threading

from act_lifecycle.errors import Refusal
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.devices import ArmSettings

CLOSE_TIMEOUT_S = 3.0
_FIRST_RETRY_S = 0.1
_RETRY_GROWTH = 1.5


class ReconnectingArm(abc.ABC):
    """A subclass starts `_thread` at the end of its constructor."""

    def __init__(self, settings: ArmSettings, say: Say, longest_retry_s: float) -> None:
        self._settings, self._say = settings, say
        self._where = f"{settings.address}:{settings.port}"
        self.link_problem = f"connecting to {self._where}"
        self._retry_s, self._longest_retry_s = _FIRST_RETRY_S, longest_retry_s
        self._stop_wanted, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="arm link", daemon=True)

    def stop(self) -> None:
        """If the link drops before the stop is acknowledged, it is sent first on reconnecting."""
        self._stop_wanted.set()

    @abc.abstractmethod
    def _run_connection(self, cleanup: contextlib.ExitStack) -> None:
        """Connect, call `_mark_connected`, and serve the link until closed. Raises Refusal if the link fails.

        `cleanup` runs after `link_problem` is set, so no new call starts on what it releases.
        """

    def _mark_connected(self) -> None:
        self.link_problem, self._retry_s = "", _FIRST_RETRY_S

    def _keep_connected(self) -> None:
        # Every exception is caught: without this thread the arm could never be stopped or reached again.
        while not self._closing.is_set():
            cleanup = contextlib.ExitStack()
            try:
                self._run_connection(cleanup)
                self.link_problem = f"disconnected from {self._where}"
            except Exception as error:
                self.link_problem = self._explain(error)
            try:
                cleanup.close()
            except Exception as error:
                self.link_problem = self._explain(error)
            self._closing.wait(self._retry_s)
            self._retry_s = min(self._retry_s * _RETRY_GROWTH, self._longest_retry_s)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, Refusal):
            return str(error)
        return (
            f"the driver for {self._where} failed ({type(error).__name__}: {error}); "
            "it is reconnecting, and if this lasts, run `act doctor`"
        )
