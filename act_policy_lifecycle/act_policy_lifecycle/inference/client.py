"""One connection to an OpenPI policy server. Every wait has a deadline."""

import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import connect

from act_lifecycle.errors import Refusal
from act_policy_lifecycle.protocol import MAX_MESSAGE_BYTES, pack, unpack

_MAX_ERROR_CHARACTERS = 300


class PolicyClient:
    """Replies carry no request number, so any failure closes the connection for good: none can answer a later request.

    Every failure is a Refusal. `close` may be called from any thread, and ends a wait in `infer` at once.
    """

    def __init__(self, host: str, port: int, connect_timeout_s: float = 5.0) -> None:
        self.address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._closed = threading.Event()
        deadline = time.monotonic() + connect_timeout_s
        try:
            # Our own socket: it can be cut in the middle of a send, and no proxy setting diverts it.
            self._socket = socket.create_connection((host, port), connect_timeout_s)
        except (OSError, OverflowError, UnicodeError) as error:
            raise Refusal(
                f"no policy server at {self.address} ({error}); start one, or correct --host and --port"
            ) from error
        self._socket.settimeout(None)
        with self._exchange("its metadata", connect_timeout_s, deadline):
            self._connection = connect(
                f"ws://{self.address}",
                sock=self._socket,
                compression=None,
                max_size=MAX_MESSAGE_BYTES,
                open_timeout=None,
                close_timeout=0.2,
                # Upstream's server answers no ping while it infers, and its first inference can take a minute.
                ping_interval=None,
            ).__enter__()
            self.metadata = self._receive()

    def infer(self, observation: Mapping[str, Any], timeout_s: float) -> dict[str, Any]:
        """The server's reply, whose contents are the caller's to check."""
        if self._closed.is_set():
            raise Refusal(f"the connection to the policy server at {self.address} is closed; start a new run")
        with self._exchange("a reply", timeout_s, time.monotonic() + timeout_s):
            with suppress(TimeoutError):
                self._receive(timeout_s=0)
                raise ValueError("a reply to no request")
            self._connection.send(pack(observation))
            return self._receive()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            # A close frame keeps an error out of the server's log, but it can block behind a send.
            closer = threading.Thread(target=self._connection.close, daemon=True)
            closer.start()
            closer.join(0.05)
            self._shut_down_socket()

    def __enter__(self) -> "PolicyClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _shut_down_socket(self) -> None:
        self._closed.set()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # the connection's reader then closes it

    def _receive(self, timeout_s: float | None = None) -> dict[str, Any]:
        frame = self._connection.recv(timeout_s)
        if isinstance(frame, str):
            # A traceback, whose last line is the cause.
            cause = (frame.strip().splitlines() or [""])[-1][:_MAX_ERROR_CHARACTERS]
            raise Refusal(f"the policy server at {self.address} reported an error: {cause!r}; see its log")
        message = unpack(frame)
        if not isinstance(message, dict):
            raise ValueError(f"a {type(message).__name__} in place of a map")
        return message

    @contextmanager
    def _exchange(self, awaited: str, timeout_s: float, deadline: float) -> Iterator[None]:
        """Cuts the socket at the deadline, which also ends a send to a server that has stopped reading."""
        server = f"the policy server at {self.address}"
        timer = threading.Timer(deadline - time.monotonic(), self._shut_down_socket)
        timer.daemon = True
        timer.start()
        try:
            yield
        except BaseException as error:
            self._shut_down_socket()
            if not isinstance(error, OSError | WebSocketException | ValueError | TypeError):
                raise
            if time.monotonic() >= deadline:
                problem = f"did not send {awaited} within {timeout_s:g} s; check its load, or allow it longer"
            elif isinstance(error, ConnectionClosed | OSError):
                problem = f"closed the connection before {awaited} ({error}); see its log"
            else:
                problem = f"broke OpenPI's protocol: {error}; check --host and --port"
            raise Refusal(f"{server} {problem}") from error
        finally:
            timer.cancel()
