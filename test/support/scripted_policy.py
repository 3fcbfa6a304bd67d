"""A policy server on loopback whose replies a test writes, and `act policy` run against it."""

import contextlib
import csv
import os
import subprocess
import threading
import time

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from act_dataset.observation import STATE
from act_policy_lifecycle.protocol import pack, unpack
from commands import ACT

WARM_UPS = 2
HORIZON = 10


def creep(state, step_rad=0.002, gripper=1.0):
    """A reply that turns the first joint on from where it is."""
    actions = np.tile(state, (HORIZON, 1))
    actions[:, 0] += step_rad * np.arange(1, HORIZON + 1)
    actions[:, 7] = gripper
    return {"actions": actions, "server_timing": {"infer_ms": 1.5}}


class ScriptedPolicy:
    """`answer(number, state)` gives a reply, a text frame, or None to hang up. Warm-ups have numbers below 0."""

    def __init__(self, answer, metadata=None):
        self._answer, self._metadata = answer, {"prompts": ["pick"]} if metadata is None else metadata
        self.requests = []
        """(time in ns, observation)"""
        self._server = serve(self._handle, "127.0.0.1", 0, compression=None, max_size=None)
        self.port = self._server.socket.getsockname()[1]
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _handle(self, connection):
        with contextlib.suppress(ConnectionClosed):
            connection.send(pack(self._metadata))
            for number, frame in enumerate(connection, start=-WARM_UPS):
                self.requests.append((time.monotonic_ns(), observation := unpack(frame)))
                if (reply := self._answer(number, observation[STATE])) is None:
                    return
                connection.send(reply if isinstance(reply, str) else pack(reply))


def start_act_policy(rig, server, *arguments, terminal=None):
    command = [*ACT, "policy", "--port", str(server.port), *map(str, arguments)]
    return subprocess.Popen(
        ["setsid", "--ctty", *command] if terminal else command,
        env={**os.environ, "ROS_DOMAIN_ID": str(rig.domain_id)},
        stdin=terminal or subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=not terminal,  # or it would watch the terminal that the tests run in
    )


def finish(process):
    """Its status, and all that it printed."""
    try:
        shown = process.communicate(timeout=90)[0]
    finally:
        process.kill()
    print(shown)
    return process.returncode, shown


def read_steps(folder):
    """The columns of the one timing log under this folder."""
    [path] = folder.glob("evaluations/*.csv")
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}
