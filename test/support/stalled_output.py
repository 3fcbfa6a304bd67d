"""A real terminal or pipe whose reader can pause, resume and leave."""

import contextlib
import os
import pty
import select
import threading
import time


class Output:
    """Give `fd` to a process. `text` is what a person would have seen."""

    def __init__(self, kind):
        self._is_terminal = kind == "terminal"
        self._far_end, self.fd = pty.openpty() if self._is_terminal else os.pipe()
        self._seen = bytearray()
        self._paused, self._left = threading.Event(), threading.Event()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.leave()
        os.close(self.fd)

    @property
    def text(self):
        return self._seen.decode(errors="replace").replace("\r", "")

    def stall(self):
        """Ctrl+S, or a pipe that is full and unread."""
        if self._is_terminal:
            os.write(self._far_end, b"\x13")
        else:
            self._paused.set()
        time.sleep(0.1)
        while select.select([], [self.fd], [], 0.1)[1]:
            os.write(self.fd, b"\n" * 4096)

    def resume(self):
        self._paused.clear()
        if self._is_terminal:
            os.write(self._far_end, b"\x11")

    def leave(self):
        """Close the window, or end the pipe's reader."""
        if not self._left.is_set():
            self._left.set()
            self._reader.join()
            os.close(self._far_end)

    def _read(self):
        while not self._left.is_set():
            if self._paused.is_set():
                time.sleep(0.02)
            elif select.select([self._far_end], [], [], 0.02)[0]:
                with contextlib.suppress(OSError):
                    self._seen += os.read(self._far_end, 65536)
