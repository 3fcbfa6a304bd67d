"""A command in a pseudo-terminal of its own, and the ways in which a person there stops it or walks away."""

import contextlib
import os
import pty
import select
import signal
import subprocess
import termios
from pathlib import Path

from isolation import wait_for


class Terminal:
    """The command is in the foreground. With `piped`, its output goes to a pipe, which `expect` then reads."""

    def __init__(self, words, piped=False, cwd=None):
        self._keys, self._device = pty.openpty()
        self._mode = termios.tcgetattr(self._device)
        self._screen, self._output = os.pipe() if piped else (self._keys, self._device)
        self._open = {self._keys, self._device, self._screen, self._output}
        streams = {"stdin": self._device, "stdout": self._output, "stderr": self._output}
        self.process = subprocess.Popen(["setsid", "--ctty", *map(str, words)], cwd=cwd, **streams)
        self._nohup_file = Path(cwd or "", "nohup.out")
        self.text = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._show_output()
        for descriptor in self._open:
            os.close(descriptor)

    def expect(self, words):
        def shown():
            while select.select([self._screen], [], [], 0)[0]:
                self.text += os.read(self._screen, 4096).decode()
            return words in self.text

        wait_for(shown, repr(words), 30)

    def type(self, keys):
        os.write(self._keys, keys.encode())

    def close(self):
        self._close(self._keys)

    def close_reader(self):
        self._close(self._screen)

    def stall(self):
        """Fill the output up, as if its reader had stopped long ago."""
        filler = os.open(f"/proc/self/fd/{self._output}", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        for size in (4096, 1):
            with contextlib.suppress(BlockingIOError):
                while True:
                    os.write(filler, b"." * size)
        os.close(filler)
        return self

    def status(self):
        status = self.process.wait(30)
        if self._keys in self._open:
            assert termios.tcgetattr(self._device) == self._mode, "the terminal was not restored"
        return status

    def _show_output(self):
        """For the report of a test that fails."""
        with contextlib.suppress(OSError):
            while self._screen in self._open and select.select([self._screen], [], [], 0)[0]:
                self.text += os.read(self._screen, 65536).decode(errors="replace")
        print(self.text.strip("."))
        if self._nohup_file.exists():
            print(self._nohup_file.read_text())

    def _close(self, descriptor):
        self._open.remove(descriptor)
        os.close(descriptor)


KEY, CLOSED, OUTPUT_CLOSED = "a key was pressed", "the terminal was closed", "the output was closed"
_KEEPS_SIGHUP = ["sh", "-c", 'trap "" HUP; "$@"; exit $?', "sh"]
# name: (words before the command, whether its output is piped, what happens, the reason that the run is given)
STOPS = {
    "a plain key": ([], False, lambda terminal: terminal.type("x"), KEY),
    "Ctrl+S": ([], False, lambda terminal: terminal.type("\x13"), KEY),
    "Ctrl+S under nohup": (["nohup"], False, lambda terminal: terminal.type("\x13"), KEY),
    "Ctrl+S with a stalled pipe": ([], True, lambda terminal: terminal.stall().type("\x13"), KEY),
    "Ctrl+S with a stalled screen": ([], False, lambda terminal: terminal.stall().type("\x13"), KEY),
    "SIGHUP": ([], False, lambda terminal: terminal.process.send_signal(signal.SIGHUP), CLOSED),
    "closing": ([], False, Terminal.close, CLOSED),
    "closing under nohup": (["nohup"], False, Terminal.close, CLOSED),
    "closing with no SIGHUP": (_KEEPS_SIGHUP, True, Terminal.close, CLOSED),
    "closing with a stalled pipe": ([], True, lambda terminal: terminal.stall().close(), CLOSED),
    "the pipe's reader ends": ([], True, Terminal.close_reader, OUTPUT_CLOSED),
}
