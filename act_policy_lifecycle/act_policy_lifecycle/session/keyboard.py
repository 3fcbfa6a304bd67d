"""The terminal of a command that moves the arm: any key stops it, except while it asks a question."""

import contextlib
import os
import select
import termios
from collections.abc import Callable, Iterator
from typing import Any

from act_policy_lifecycle.session.output import hung_up

KEY_PRESSED = "a key was pressed"
TERMINAL_CLOSED = "the terminal was closed"
_STDIN = 0
_INPUT_FLAGS, _LOCAL_FLAGS, _CONTROL_KEYS = 0, 3, 6


class Keyboard:
    """Watches the controlling terminal, which stays when `nohup` or a pipe has replaced stdin.

    Only a terminal on stdin is `present` for questions. A background job's keys are never read.
    """

    def __init__(self) -> None:
        self.present = _in_foreground(_STDIN)
        self._terminal: int | None = None
        self._original_mode: list[Any] = []
        self._watching = self._pressed = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with contextlib.suppress(OSError, termios.error):
            self._terminal = os.open("/dev/tty", os.O_RDONLY)
            if _in_foreground(self._terminal):
                mode = termios.tcgetattr(self._terminal)
                # A script may start a command for each arm. The first has the keys already, and restores the mode.
                self._watching = True
                self._original_mode = mode if self.present or mode[_LOCAL_FLAGS] & termios.ICANON else []
        self._watch(True)
        try:
            yield
        finally:
            self._watching = False
            self._set_mode(self._original_mode)
            if self._terminal is not None:
                os.close(self._terminal)
            self._terminal = None

    def closed(self) -> bool:
        """Needs no SIGHUP, which a shell does not always pass on."""
        return self._terminal is not None and bool(hung_up([self._terminal]))

    def pressed(self) -> bool:
        """Stays true. A terminal that has closed counts too."""
        self._pressed = self._pressed or (self._watching and self._readable(0))
        return self._pressed

    def forget(self) -> None:
        """The key has had its effect, and the command goes on."""
        self._watch(True)
        self._pressed = False

    def ask(self, question: str, cancelled: Callable[[], str]) -> str:
        """A line typed after the question appeared, or nothing if cancelled first."""
        self._watch(False)
        try:
            print(question, end=" ", flush=True)
            while not cancelled():
                if self._readable(0.05):
                    with contextlib.suppress(OSError):
                        return os.read(_STDIN, 4096).decode(errors="replace").strip()
                    break
            print()
            return ""
        finally:
            self._watch(True)

    def _watch(self, keys: bool) -> None:
        if not self._original_mode:
            return
        mode: list[Any] = [*self._original_mode[:_CONTROL_KEYS], list(self._original_mode[_CONTROL_KEYS])]
        # Else the terminal keeps Ctrl+S and Ctrl+Q for itself: the screen freezes and the arm drives on.
        mode[_INPUT_FLAGS] &= ~termios.IXON
        if keys:
            mode[_LOCAL_FLAGS] &= ~(termios.ICANON | termios.ECHO)
            # Ctrl+Z and Ctrl+\ become plain keys, which stop the arm sooner than a lost heartbeat would.
            for key, value in ((termios.VMIN, 1), (termios.VTIME, 0), (termios.VSUSP, 0), (termios.VQUIT, 0)):
                mode[_CONTROL_KEYS][key] = value
        self._watching = False
        self._set_mode(mode)
        self._watching = keys

    def _set_mode(self, mode: list[Any]) -> None:
        """Drops what was typed before. TCSAFLUSH would too, but it waits for the output of a stalled terminal."""
        if mode and self._terminal is not None:
            with contextlib.suppress(termios.error):
                termios.tcsetattr(self._terminal, termios.TCSANOW, mode)
                termios.tcflush(self._terminal, termios.TCIFLUSH)

    def _readable(self, timeout_s: float) -> bool:
        return self._terminal is not None and bool(select.select([self._terminal], [], [], timeout_s)[0])


def _in_foreground(descriptor: int) -> bool:
    try:
        return os.tcgetpgrp(descriptor) == os.getpgrp()
    except OSError:
        return False
