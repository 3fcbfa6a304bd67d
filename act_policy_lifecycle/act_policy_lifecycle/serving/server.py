"""Serves a policy over OpenPI's WebSocket protocol. Needs neither ROS nor the rest of the rig."""

import http
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from act_dataset.finding import DataError
from act_dataset.observation import IMAGE_KEYS, PROMPT, STATE
from act_policy_lifecycle.protocol import MAX_MESSAGE_BYTES, pack, unpack

_LOG = logging.getLogger(__name__)


class Policy(Protocol):
    metadata: dict[str, Any]
    """At least what `act_dataset.observation.describe` gives."""

    def connect(self) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
        """The function that answers one client's observations."""


@contextmanager
def serving(policy: Policy, host: str = "127.0.0.1", port: int = 0) -> Iterator[int]:
    """Answers on threads of its own, and gives the port."""
    try:
        server = serve(
            lambda connection: _answer(policy, connection),
            host,
            port,
            compression=None,
            max_size=MAX_MESSAGE_BYTES,
            origins=[None],  # no web page
            process_request=_health,
            close_timeout=1,
        )
    except (OSError, OverflowError) as error:
        raise DataError("no_port", f"cannot listen on {host}:{port} ({error}); choose another --port") from error
    with server:
        threading.Thread(target=server.serve_forever, name="policy server", daemon=True).start()
        yield server.socket.getsockname()[1]


def _answer(policy: Policy, connection: ServerConnection) -> None:
    with suppress(ConnectionClosed):
        infer = policy.connect()
        connection.send(pack(policy.metadata))
        for frame in connection:
            try:
                observation = _checked(frame, policy.metadata)
                began_s = time.monotonic()
                reply = infer(observation)
                data = pack(reply | {"server_timing": {"infer_ms": (time.monotonic() - began_s) * 1000}})
            except Exception as error:
                _LOG.error("could not answer: %s", error, exc_info=not isinstance(error, DataError | ValueError))
                connection.send(str(error) or repr(error))  # a text frame is the protocol's error
                connection.close(CloseCode.INTERNAL_ERROR)
                return
            connection.send(data)


def _checked(frame: str | bytes, metadata: Mapping[str, Any]) -> dict[str, Any]:
    observation = unpack(frame) if isinstance(frame, bytes) else None
    if not isinstance(observation, dict):
        raise ValueError("an observation must be a msgpack map in a binary frame")
    images = [IMAGE_KEYS[role] for role in metadata["cameras"].values()]
    if missing := [key for key in (STATE, *images, PROMPT) if key not in observation]:
        raise ValueError(f"the observation lacks {', '.join(missing)}")
    state, width = np.asarray(observation[STATE], float), len(metadata["state_names"])
    if state.shape != (width,) or not np.isfinite(state).all():
        raise ValueError(f"{STATE} has shape {state.shape}, need {width} finite numbers")
    for key in images:
        image = np.asarray(observation[key])
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ValueError(f"{key} is {image.dtype} {image.shape}, need RGB uint8 (height, width, 3)")
    return observation


def _health(connection: ServerConnection, request: Request) -> Response | None:
    return connection.respond(http.HTTPStatus.OK, "OK\n") if request.path == "/healthz" else None
