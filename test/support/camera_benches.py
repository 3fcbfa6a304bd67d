"""For each camera driver, two connected cameras and the means to control them. The contract tests use these.

A bench is a context manager. Its cameras stream 640x480 at 30 fps once `stream` is called.
"""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from isolation import free_port
from software_realsense import SoftwareBus, rs
from xr_rm_sim.client import SimClient


@dataclass(frozen=True)
class Bench:
    settings: dict
    """Those of the camera under test."""
    other_model: str
    """The model of the second camera, whose serial is OTHER_SERIAL."""
    stream: Callable[[bool], None]
    """Starts or stops the frames of the camera under test."""
    plug: Callable[[bool], None] | None = None
    """None if the device cannot be unplugged."""
    simulated: bool = False


SERIAL, OTHER_SERIAL = "0123456", "7654321"


@contextlib.contextmanager
def realsense():
    """The real SDK with its software devices, which cannot be removed again."""
    with contextlib.closing(SoftwareBus()) as bus, pytest.MonkeyPatch.context() as patch:
        bus.plug("Intel RealSense D405", OTHER_SERIAL)
        device = bus.plug("Intel RealSense D455", SERIAL)
        patch.setattr(rs, "context", lambda _settings: bus.context)
        yield Bench(
            {"driver": "realsense", "model": "d455"}, "D405", lambda on: device.start() if on else device.stop()
        )


@contextlib.contextmanager
def orbbec():
    """The real SDK's frames, from imitated devices."""
    import fake_orbbec  # skips the test where the SDK has no build

    streaming, done = threading.Event(), threading.Event()

    def send_frames():
        number = 0
        while not done.wait(1 / 30):
            number += 1
            if streaming.is_set() and device.streams and not device.frames.full():
                with contextlib.suppress(KeyError):  # the stream was stopped just now
                    device.send(bytes([number % 256]) * (640 * 480 * 3), device_us=number * 33_333)

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)  # without a real context, the SDK logs to ./Log
        device = fake_orbbec.Device(SERIAL, [fake_orbbec.colour_profile()])
        fake_orbbec.install(patch).extend([fake_orbbec.Device(OTHER_SERIAL, [], "Orbbec Gemini 2"), device])
        sender = threading.Thread(target=send_frames)
        sender.start()
        try:
            yield Bench(
                {"driver": "orbbec", "model": "astra"},
                "Gemini",
                stream=lambda on: streaming.set() if on else streaming.clear(),
                plug=lambda plugged: setattr(device, "plugged", plugged),
            )
        finally:
            done.set()
            sender.join(5)


@contextlib.contextmanager
def simulator_process():
    """Yields its socket. It is slow to start, so the tests share one."""
    cameras = {"cam_high": {"serial": SERIAL, "model": "D455", "fps": 30}}
    cameras["top"] = {"serial": OTHER_SERIAL, "model": "D405"}
    with tempfile.TemporaryDirectory() as folder:
        settings = {"socket": f"{folder}/sim", "arms": {"right": {"port": free_port(socket.SOCK_STREAM)}}}
        Path(folder, "sim.json").write_text(json.dumps(settings | {"cameras": cameras}))
        with subprocess.Popen([sys.executable, "-m", "xr_rm_sim.server", "--settings", f"{folder}/sim.json"]) as server:
            try:
                yield settings["socket"]
            finally:
                server.kill()


@contextlib.contextmanager
def simulator(address):
    with SimClient(address) as client:
        client.clear_faults()
        yield Bench(
            {"driver": "xr_rm_sim.cameras.driver:SimCamera", "model": "D455", "address": address},
            "D405",
            stream=lambda on: client.inject_camera("cam_high", silent=not on),
            plug=lambda plugged: client.inject_camera("cam_high", unplugged=not plugged),
            simulated=True,
        )
