"""The terminal of a command that moves the arm: any key stops it, except while it asks a question."""

import contextlib
import os
import select
import termios
from collections.abc import Callable, Iterator
from typing import Any

KEY_PRESSED = "a key was pressed"
_STDIN = 0
_LOCAL_FLAGS, _CONTROL_KEYS = 3, 6


class Keyboard:
    """A pipe, a file or a background job's terminal is not `present`, and is never read."""

    def __init__(self) -> None:
        self._lines: list[Any] = []
        with contextlib.suppress(OSError, termios.error):
            if os.tcgetpgrp(_STDIN) == os.getpgrp():
                self._lines = termios.tcgetattr(_STDIN)
        self.present = bool(self._lines)
        self._watching = self._pressed = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self._watch(True)
        try:
            yield
        finally:
            self._watch(False)

    def pressed(self) -> bool:
        """Stays true. A terminal that has closed counts too."""
        self._pressed = self._pressed or (self._watching and _readable(0))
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
                if _readable(0.05):
                    with contextlib.suppress(OSError):
                        return os.read(_STDIN, 4096).decode(errors="replace").strip()
                    break
            print()
            return ""
        finally:
            self._watch(True)

    def _watch(self, keys: bool) -> None:
        """Each switch drops what was typed before it."""
        if not self.present:
            return
        mode: list[Any] = [*self._lines[:_CONTROL_KEYS], list(self._lines[_CONTROL_KEYS])]
        if keys:
            mode[_LOCAL_FLAGS] &= ~(termios.ICANON | termios.ECHO)
            # Ctrl+Z and Ctrl+\ become plain keys, which stop the arm sooner than a lost heartbeat would.
            for key, value in ((termios.VMIN, 1), (termios.VTIME, 0), (termios.VSUSP, 0), (termios.VQUIT, 0)):
                mode[_CONTROL_KEYS][key] = value
        self._watching = False
        with contextlib.suppress(termios.error):
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, mode)
        self._watching = keys


def _readable(timeout_s: float) -> bool:
    return bool(select.select([_STDIN], [], [], timeout_s)[0])
