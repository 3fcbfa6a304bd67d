"""Between the ROS thread and the pages' threads. Nothing here waits for a page."""

import io
import json
import math
import queue
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

MAX_PAGES = 16
BACKLOG = 64
_WANTED_S = 2.0
_FRESH_S = 1.0


@dataclass(eq=False)
class Listener:
    events: "queue.Queue[bytes]" = field(default_factory=lambda: queue.Queue(BACKLOG))
    fell_behind: bool = False


class Hub:
    """Keeps no history, so a page that connects hears only what happens afterwards."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: set[Listener] = set()

    @contextmanager
    def listen(self) -> Iterator[Listener | None]:
        """None if MAX_PAGES are listening already."""
        listener = Listener()
        with self._lock:
            if room := len(self._listeners) < MAX_PAGES:
                self._listeners.add(listener)
        try:
            yield listener if room else None
        finally:
            with self._lock:
                self._listeners.discard(listener)

    def send(self, event: Mapping[str, Any]) -> None:
        data = f"data: {json.dumps(event)}\n\n".encode()
        with self._lock:
            for listener in self._listeners:
                try:
                    listener.events.put_nowait(data)
                except queue.Full:
                    listener.fell_behind = True


class Pictures:
    """Each camera's newest preview, and whether any page still asks for them."""

    def __init__(self, cameras: Iterable[str]) -> None:
        self.cameras = frozenset(cameras)
        self._newest: dict[str, tuple[float, tuple[int, int], bytes]] = {}
        self._asked_s = -math.inf

    def wanted(self, now_s: float) -> bool:
        return now_s - self._asked_s < _WANTED_S

    def put(self, camera: str, size: tuple[int, int], rgb: bytes, now_s: float) -> None:
        self._newest[camera] = (now_s, size, rgb)

    def jpeg(self, camera: str, now_s: float) -> bytes:
        """Empty unless there is a fresh one: an old picture would pass for a working camera."""
        self._asked_s = now_s
        heard_s, size, rgb = self._newest.get(camera, (-math.inf, (0, 0), b""))
        encoded = io.BytesIO()
        if now_s - heard_s <= _FRESH_S:
            Image.frombytes("RGB", size, rgb).save(encoded, "JPEG", quality=85)
        return encoded.getvalue()
