"""From a terminal's bytes to the one key that a person is pressing now."""

import math
import re

OTHER = "other"
"""Any input with no meaning, pasted text included. It stops the arm."""
QUIT = "ctrl+c"

_TOKEN = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO[@-~]|\x1b[^\x1b]?|.", re.DOTALL)
_UNFINISHED = re.compile(rb"\x1b(\[[0-?]{0,16}|O)?\Z")
_MOUSE = re.compile(rb"\x1b\[<(\d+);\d+;\d+([Mm])")
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_ARROWS = {b"A": "w", b"B": "s", b"C": "d", b"D": "a"}
_NAMES = {b"\r": "enter", b"\n": "enter", b" ": "space", b"\x03": QUIT} | {
    prefix + letter: key for letter, key in _ARROWS.items() for prefix in (b"\x1b[", b"\x1bO")
}
# The left button is left out: it is clicked to give the window the focus.
_MOUSE_NAMES = {b"2": "right click", b"64": "]", b"65": "["}
_MOST_REPEATS = 8  # in one read; a network may deliver a few together
_QUIET_S = 0.25


class KeyReader:
    """Nothing is queued. A read that holds several different keys was pasted, and counts as OTHER."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._pasting = False
        self._ignore_until_s = -math.inf

    def read(self, data: bytes, now_s: float) -> str | None:
        """`data` is all that has come since the last call."""
        if self._unfinished == b"\x1b" and not data.startswith((b"[", b"O")):
            self._unfinished = b""  # it was Esc
        if not data:
            return None
        data, self._unfinished = self._unfinished + data, b""
        escape = []
        if tail := _UNFINISHED.search(data):
            # Esc itself looks the same, and must stop the arm now.
            data, self._unfinished, escape = data[: tail.start()], tail[0], [OTHER]
        keys = [key for token in _TOKEN.findall(data) for key in self._names(token)] + escape
        if QUIT in keys:
            return QUIT
        if not keys:
            return None
        if len(set(keys)) > 1 or len(keys) > _MOST_REPEATS or now_s < self._ignore_until_s:
            if len(keys) > 1:
                self._ignore_until_s = now_s + _QUIET_S  # a long paste comes in pieces
            return OTHER
        return keys[0]

    def _names(self, token: bytes) -> list[str]:
        if token in (_PASTE_START, _PASTE_END):
            self._pasting = token == _PASTE_START
            return [OTHER]
        if token.endswith(b"\x03"):
            return [QUIT]
        if self._pasting:
            return [OTHER]
        if mouse := _MOUSE.fullmatch(token):
            return [_MOUSE_NAMES.get(mouse[1], OTHER)] if mouse[2] == b"M" else []
        if token in _NAMES:
            return [_NAMES[token]]
        return [token.decode().lower() if len(token) == 1 and b"!" <= token <= b"~" else OTHER]
