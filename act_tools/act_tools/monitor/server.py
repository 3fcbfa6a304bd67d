"""Serves the page, its events and its pictures. It answers GET only."""

import contextlib
import ipaddress
import queue
import socket
import socketserver
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any

from act_lifecycle.errors import Refusal
from act_tools.monitor.hub import MAX_PAGES, Hub, Pictures
from act_tools.monitor.settings import MonitorSettings

_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/sounds.js": ("sounds.js", "text/javascript"),
}
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
_PATIENCE_S = 5.0


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 32

    def __init__(self, settings: MonitorSettings, hub: Hub, pictures: Pictures) -> None:
        self.settings, self.hub, self.pictures = settings, hub, pictures
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            raise Refusal(
                f"the monitor cannot listen on {settings.host}:{settings.port} ({error.strerror}); "
                "stop what uses it, or change monitor.host or monitor.port"
            ) from None

    def answers_to(self, host_header: str) -> bool:
        """On loopback, another name means DNS rebinding by a web site."""
        local_names = ("localhost", "127.0.0.1", self.settings.host)
        on_loopback = ipaddress.ip_address(self.settings.host).is_loopback
        return not on_loopback or host_header.partition(":")[0].lower() in local_names


def require_port(settings: MonitorSettings) -> None:
    """Refuse before the rig starts, or the monitor would be restarted for ever."""
    Server(settings, Hub(), Pictures(())).server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = _PATIENCE_S
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # the page has gone
            super().handle()

    def log_message(self, *_: Any, **__: Any) -> None:
        """Log nothing: the terminal is for the rig's messages."""

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not self.server.answers_to(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.settings.url}")
        elif path in _FILES:
            name, kind = _FILES[path]
            self._reply(f"{kind}; charset=utf-8", (files("act_tools.monitor") / name).read_bytes())
        elif path == "/events":
            self._stream()
        elif (camera := path.removeprefix("/preview/")) in self.server.pictures.cameras:
            self._reply("image/jpeg", self.server.pictures.jpeg(camera, time.monotonic()))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _reply(self, kind: str, body: bytes | None) -> None:
        """Without a body, the reply stays open."""
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header(*(("Connection", "close") if body is None else ("Content-Length", str(len(body)))))
        self.end_headers()
        self.wfile.write(body or b"")

    def _stream(self) -> None:
        with self.server.hub.listen() as listener:
            if listener is None:
                self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, explain=f"{MAX_PAGES} pages are open; close one")
                return
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16384)  # a stall shows sooner
            self._reply("text/event-stream", None)
            with contextlib.suppress(queue.Empty):
                while not listener.fell_behind:
                    self.wfile.write(listener.events.get(timeout=_PATIENCE_S))
