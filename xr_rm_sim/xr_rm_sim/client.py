"""Watch a running simulator, move its tomato and break things."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from act_lifecycle.errors import Refusal
from xr_rm_sim.link import Link
from xr_rm_sim.realism import REALISM, Realism
from xr_rm_sim.robots.controller import Received, parse_log
from xr_rm_sim.scene.observation import Observation


class SimClient:
    """Waits up to `wait_s` for the simulator to come up. Threads may share one. Every failure is a Refusal."""

    def __init__(self, socket: Path | str, wait_s: float = 30.0) -> None:
        deadline_s = time.monotonic() + wait_s
        while True:
            try:
                self._link = Link.to(socket)
                break
            except Refusal:
                if time.monotonic() >= deadline_s:
                    raise
                time.sleep(0.05)
        self._lock = threading.Lock()

    def __enter__(self) -> "SimClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._link.close()

    def observe(self) -> Observation:
        return Observation.model_validate(self._call("observe"))

    def realism(self) -> tuple[Realism, int]:
        """What `sim.realism` stands for, and `sim.seed`."""
        answer = self._call("realism")
        return REALISM[answer["name"]], answer["seed"]

    def place_tomato(self, position_m: Sequence[float] | None = None) -> None:
        """Hang the tomato here, or at the next seeded position."""
        self._call("place_tomato", position_m=None if position_m is None else [float(x) for x in position_m])

    def inject_arm(self, side: str = "right", **faults: Any) -> None:
        """Change these fields of ArmFaults and keep the others."""
        self._call("inject_arm", side=side, faults=faults)

    def disconnect_arm(self, side: str = "right") -> None:
        self._call("disconnect_arm", side=side)

    def inject_camera(self, name: str, **faults: Any) -> None:
        """Change these fields of CameraFaults and keep the others."""
        self._call("inject_camera", name=name, faults=faults)

    def restart_counter(self, name: str) -> None:
        """Make a streaming camera count its frames from 1 again."""
        self._call("restart_counter", name=name)

    def clear_faults(self) -> None:
        self._call("clear_faults")

    def received(self, *commands: str, side: str = "right", since_ns: int = 0) -> list[Received]:
        """An arm's requests with these names, or all of them, oldest first."""
        return parse_log(self._call("log", side=side, since_ns=since_ns), commands)

    def _call(self, request: str, **arguments: Any) -> Any:
        with self._lock:
            return self._link.call(request, **arguments)
