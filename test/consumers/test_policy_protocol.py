"""Our messages, client and server against upstream openpi's."""

import os
import runpy
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from act_lifecycle.errors import Refusal
from act_policy_lifecycle.inference.client import PolicyClient
from act_policy_lifecycle.protocol import pack, unpack
from act_policy_lifecycle.serving.server import serving
from consumers import foreign_environment

PYTHON = os.environ.get("ACT_OPENPI_PYTHON")
SIDE = Path(__file__).with_name("policy_protocol_side.py")
MESSAGE = runpy.run_path(str(SIDE))["message"]()

pytestmark = pytest.mark.skipif(not PYTHON, reason="set ACT_OPENPI_PYTHON to an interpreter that has openpi")


def upstream(*arguments):
    return subprocess.check_output([PYTHON, SIDE, *arguments], env=foreign_environment(), timeout=60)


def test_messages_are_upstreams_byte_for_byte():
    theirs = upstream("pack")
    assert pack(MESSAGE) == theirs
    assert pack(unpack(theirs)) == theirs


def test_our_client_talks_to_upstreams_server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [PYTHON, "-u", SIDE, "serve", str(port)]
    with subprocess.Popen(command, env=foreign_environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "listening" in server.stdout.readline()
            with PolicyClient("127.0.0.1", port) as client:
                assert client.metadata["reset_pose"].tolist() == [0, 1, 2]
                for _ in range(3):
                    reply = client.infer(MESSAGE, 10)
                    assert reply.pop("server_timing")["infer_ms"] >= 0
                    assert pack(reply) == pack(MESSAGE)
                with pytest.raises(Refusal, match="RuntimeError: out of memory"):
                    client.infer({"fail": True}, 10)
        finally:
            server.kill()


def test_upstreams_client_talks_to_our_server():
    metadata = {"cameras": {"top": "base_0_rgb"}, "state_names": ["joint1"]}
    with serving(SimpleNamespace(metadata=metadata, connect=lambda: dict)) as port:
        seen, reply = unpack(upstream("ask", str(port)))
    assert seen == metadata
    assert pack({key: reply[key] for key in MESSAGE}) == pack(MESSAGE)
