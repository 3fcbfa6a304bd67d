"""The bridge as a process, on the real SDK, judged on its UDP packets."""

import contextlib
import json
import signal
import socket
import time

import pytest

from isolation import claim_domain, free_port, wait_for
from pico_service import BRIDGE, PicoService
from teleop_processes import node_process


class Wire:
    def __init__(self, udp):
        self._udp = udp

    def listen(self, duration_s):
        packets, until_s = [], time.monotonic() + duration_s
        while time.monotonic() < until_s:
            with contextlib.suppress(TimeoutError):
                packets.append(json.loads(self._udp.recv(9000)))
        return packets

    def settled(self, pico, hand):
        """The first packet that shows the stand-in as it is now, known by a new height."""
        pose = getattr(pico, hand)["pose"]
        pose[1] += 0.001
        shown = lambda: [p for p in self.listen(0.02) if p["hand"] == hand and p["pos"][1] == pose[1]]  # noqa: E731
        return wait_for(shown, f"the {hand} hand's packet", 45)[0]


@contextlib.contextmanager
def bridge_to(folder, service_port, python_arguments=BRIDGE):
    with claim_domain() as domain, pytest.MonkeyPatch.context() as patch, socket.socket(type=socket.SOCK_DGRAM) as udp:
        patch.setenv("ROS_DOMAIN_ID", str(domain))
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(0.02)
        parameters = {"port": udp.getsockname()[1], "service_port": service_port}
        with node_process(folder, "xrobotoolkit_to_udp_bridge", python_arguments, parameters) as bridge:
            yield bridge, Wire(udp)


@pytest.fixture(scope="module")
def running_bridge(tmp_path_factory):
    with PicoService() as pico, bridge_to(tmp_path_factory.mktemp("bridge"), pico.port) as (bridge, wire):
        yield pico, bridge, wire


@pytest.fixture
def running(running_bridge):
    pico, _, wire = running_bridge
    return pico, wire


def test_a_packet_has_only_the_agreed_keys_and_clamped_axes(running):
    pico, wire = running
    pico.right.update(axisX=1.5, axisY=-0.25, menuButton=True, axisClick=True, pose=[0.1, 0.2, 0.3, 0.0, 0.6, 0.0, 0.8])
    pico.left.update(axisX=0.5, axisY=-7.0)
    assert wire.settled(pico, "right") == {
        "hand": "right",
        "grip": False,
        "trigger": 0.0,
        "axis": [1.0, -0.25],
        "buttons": {"primary": False, "secondary": False},
        "pos": pytest.approx([0.1, 0.201, 0.3], abs=1e-4),
        "quat": [0.0, 0.6, 0.0, 0.8],
        "stamp_ns": pytest.approx(time.time_ns(), abs=60e9),
    }
    assert wire.settled(pico, "left")["axis"] == [0.5, -1.0]


@pytest.mark.parametrize("hand", ["left", "right"])
@pytest.mark.parametrize("button", ["primary", "secondary"])
def test_x_y_a_and_b_each_set_one_button_of_one_hand(running, monkeypatch, hand, button):
    pico, wire = running
    monkeypatch.setitem(getattr(pico, hand), f"{button}Button", True)
    buttons = {side: wire.settled(pico, side)["buttons"] for side in ("left", "right")}
    assert [(side, name) for side in buttons for name, down in buttons[side].items() if down] == [(hand, button)]


@pytest.mark.parametrize("hand", ["left", "right"])
@pytest.mark.parametrize(("lever", "other"), [("grip", "trigger"), ("trigger", "grip")])
def test_a_lever_that_wavers_at_either_threshold_makes_one_press(running, hand, lever, other):
    pico, wire = running
    for value, down in ((0.59, 0), (0.61, 1), (0.59, 1), (0.41, 1), (0.39, 0), (0.41, 0), (0.59, 0), (0.0, 0)):
        getattr(pico, hand)[lever] = value
        packet = wire.settled(pico, hand)
        assert (packet[lever], packet[other]) == (down, 0)


@pytest.mark.parametrize(
    ("switch", "value", "still_sent"),
    [
        ("sending", False, set()),
        ("clock_runs", False, set()),
        ("controller_tracking", False, set()),
        ("untracked", {"right"}, {"left"}),
    ],
)
def test_nothing_is_sent_for_a_frozen_hand(running, monkeypatch, switch, value, still_sent):
    pico, wire = running
    monkeypatch.setitem(pico.right, "grip", 1.0)
    assert wire.settled(pico, "right")["grip"]
    with monkeypatch.context() as patch:
        patch.setattr(pico, switch, value)
        wire.listen(0.3)
        assert {packet["hand"] for packet in wire.listen(0.4)} == still_sent
    assert wire.settled(pico, "right")["grip"]


def test_y_works_on_a_resting_controller_whose_pose_has_frozen(running, monkeypatch):
    pico, wire = running
    monkeypatch.setattr(pico, "untracked", {"left"})
    wire.settled(pico, "left")
    monkeypatch.setitem(pico.left, "secondaryButton", True)
    wait_for(lambda: any(p["hand"] == "left" and p["buttons"]["secondary"] for p in wire.listen(0.02)), "Y", 10)


@pytest.mark.slow
def test_a_decimal_comma_sends_nothing_and_is_named(running_bridge, monkeypatch):
    pico, bridge, wire = running_bridge
    with monkeypatch.context() as patch:
        patch.setattr(pico, "decimal_comma", True)
        wait_for(lambda: "decimal comma" in bridge.log.read_text(), "the remedy", 10)
        wire.listen(0.2)
        assert wire.listen(0.2) == []
    wire.settled(pico, "right")


@pytest.mark.slow
def test_silence_that_follows_a_is_blamed_on_the_apps_switch(running_bridge, monkeypatch):
    pico, bridge, wire = running_bridge
    with monkeypatch.context() as patch:
        patch.setattr(pico, "a_toggles_send", True)
        patch.setattr(pico, "sending", True)  # restored afterwards
        pico.right["primaryButton"] = True
        wire.settled(pico, "right")
        pico.right["primaryButton"] = False
        wait_for(lambda: 'untick "Switch w/ A Button"' in bridge.log.read_text(), "the remedy", 10)
    wire.settled(pico, "right")


def test_it_says_once_what_is_missing_and_outlives_a_restart_of_the_service(tmp_path):
    pico = PicoService(free_port(socket.SOCK_STREAM))
    pico.sending = pico.controller_tracking = False
    with bridge_to(tmp_path, pico.port) as (bridge, wire):

        def says(text, lines):
            wait_for(lambda: text in bridge.log.read_text(), text)
            assert len(bridge.log.read_text().splitlines()) == lines

        says(f"no XRoboToolkit PC service answers on 127.0.0.1:{pico.port}", 1)
        with pico:
            says("no headset is sending; put it on, connect its app to this computer and tick Send", 2)
            pico.sending = True
            says("no controller is tracked", 3)
            assert wire.listen(0.1) == []
            pico.controller_tracking = True
            says("sending both controllers", 4)
            pico.stop()
            pico.start()
            wire.settled(pico, "right")
            bridge.send_signal(signal.SIGINT)
            assert bridge.wait(10) == 0


def test_sigterm_closes_the_sdk_with_no_service(tmp_path):
    with bridge_to(tmp_path, free_port(socket.SOCK_STREAM)) as (bridge, _):
        wait_for(bridge.log.read_text, "the first message")
        bridge.terminate()
        assert bridge.wait(10) == 0  # left open, the SDK aborts the process


def test_an_exception_closes_the_sdk(tmp_path):
    broken = f"import {BRIDGE[1]} as bridge; bridge.encode_packet = lambda packet: 1 / 0; bridge.main()"
    with PicoService() as pico, bridge_to(tmp_path, pico.port, ("-c", broken)) as (bridge, _):
        assert bridge.wait(30) == 1
        assert "ZeroDivisionError" in bridge.log.read_text()
