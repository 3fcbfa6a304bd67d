"""Lines of JSON on the simulator's Unix socket."""

import json
import os
import socket
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from act_lifecycle.errors import Refusal

Message = dict[str, Any]

_TIMEOUT_S = 10.0
_MAX_MESSAGE_BYTES = 64 << 20


class Link:
    """One end of a connection. Sending and receiving raise OSError once the other end has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.descriptors: list[int] = []
        """Those that came with messages. They are closed with the link."""
        self._unread = bytearray()

    @classmethod
    def to(cls, path: Path | str) -> "Link":
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(_TIMEOUT_S)
        try:
            connection.connect(str(path))
        except OSError as error:
            connection.close()
            raise Refusal(f"no simulator answers at {path} ({error}); start it, or check the path") from error
        return cls(connection)

    def send(self, message: Message, descriptors: Sequence[int] = ()) -> None:
        # Unlike json.dumps, this lets the controllers' threads run while a long log is encoded.
        line = "".join(json.JSONEncoder().iterencode(message)).encode() + b"\n"
        self.connection.settimeout(_TIMEOUT_S)
        sent = socket.send_fds(self.connection, [line], descriptors) if descriptors else 0
        if sent < len(line):
            self.connection.sendall(line[sent:])

    def receive(self, timeout_s: float) -> Message | None:
        """The next message, or None if none came in time."""
        deadline_s = time.monotonic() + timeout_s
        while (end := self._unread.find(b"\n")) < 0:
            self.connection.settimeout(max(deadline_s - time.monotonic(), 0.0))
            try:
                data, descriptors, _, _ = socket.recv_fds(self.connection, 1 << 16, 1)
            except (TimeoutError, BlockingIOError):
                return None
            self.descriptors += descriptors
            self._unread += data
            if not data or len(self._unread) > _MAX_MESSAGE_BYTES:
                raise ConnectionResetError("the connection has ended")
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        message: Message = json.loads(line)
        return message

    def call(self, request: str, **arguments: Any) -> Any:
        """Ask the simulator. Raises Refusal if it refuses, has gone or does not answer."""
        try:
            self.send({"request": request, "arguments": arguments})
            reply = self.receive(_TIMEOUT_S)
        except OSError as error:
            raise Refusal(f"the simulator has gone ({error}); start it again") from error
        if reply is None:
            self.close()  # Or its late reply would answer the next request.
            raise Refusal(f"the simulator did not answer {request} within {_TIMEOUT_S:g} s; start it again")
        if "refusal" in reply:
            raise Refusal(reply["refusal"])
        return reply["result"]

    def close(self) -> None:
        self.connection.close()
        while self.descriptors:
            os.close(self.descriptors.pop())
