"""The terminal: raw keys in, a full screen out."""

import contextlib
import os
import select
import termios
import tty
from collections.abc import Callable

from act_lifecycle.errors import Refusal

_IN, _OUT = 0, 1
# The alternate screen, marked pastes, and mouse buttons in the SGR encoding; no cursor and no wrapping.
_ENTER = b"\x1b[?1049h\x1b[?2004h\x1b[?1000h\x1b[?1006h\x1b[?25l\x1b[?7l"
_LEAVE = b"\x1b[?7h\x1b[?25h\x1b[?1006l\x1b[?1000l\x1b[?2004l\x1b[?1049l"


class Terminal:
    """Once the terminal is lost, its methods raise OSError or termios.error."""

    def __init__(self) -> None:
        if not (os.isatty(_IN) and os.isatty(_OUT)):
            raise Refusal("act keyboard needs a terminal, not a pipe or a file; over ssh, use ssh -t")
        self._mode = termios.tcgetattr(_IN)
        self._shown = b""

    def __enter__(self) -> "Terminal":
        self.take_over()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError, termios.error):
            termios.tcflush(_IN, termios.TCIFLUSH)
            termios.tcsetattr(_IN, termios.TCSANOW, self._mode)
            self._write(_LEAVE)

    def take_over(self) -> None:
        """Drops what was typed so far. Call again after a suspension, in which a shell may have had the terminal."""
        tty.setraw(_IN, termios.TCSANOW)
        termios.tcflush(_IN, termios.TCIFLUSH)
        self._write(_ENTER)
        self._shown = b""

    def read(self) -> bytes:
        if not select.select([_IN], [], [], 0)[0]:
            return b""
        if data := os.read(_IN, 4096):
            return data
        raise OSError("the terminal has closed")

    def show(self, lines_for: Callable[[int], list[str]]) -> None:
        """`lines_for` is handed the number of columns."""
        columns, rows = os.get_terminal_size(_OUT)
        lines = lines_for(columns or 80)[: rows or 24]
        text = ("\x1b[H" + "\r\n".join(f"\x1b[K{line}" for line in lines) + "\x1b[J").encode()
        if text != self._shown and self._write(text):
            self._shown = text

    def _write(self, data: bytes) -> bool:
        """True if all went out. A terminal that has stopped reading is not waited for."""
        os.set_blocking(_OUT, False)  # only for now: the shell shares the flag
        try:
            return os.write(_OUT, data) == len(data)
        except BlockingIOError:
            return False
        finally:
            os.set_blocking(_OUT, True)
