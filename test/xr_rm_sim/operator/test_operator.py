"""The scripted operator: what it sends, and a pick through the real teleop and SDK."""

import contextlib
import itertools
import json
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from act_lifecycle.errors import Refusal
from isolation import free_port
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.process_list import rig_processes
from xr_rm_sim.client import SimClient
from xr_rm_sim.operator.hands import Hands
from xr_rm_sim.operator.scripted import ScriptedOperator
from xr_rm_sim.realism import IDEAL
from xr_rm_teleop.settings import LimitSettings


@contextlib.contextmanager
def unrecorded_rig(**options):
    with contextlib.ExitStack() as stack:
        folder, udp_port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        rig = load_rig(RigOptions(use_sim=True, udp_port=udp_port, **options), folder)
        processes = {}
        for entry in rig_processes(rig, folder):
            processes[entry.name] = stack.enter_context(subprocess.Popen(entry.command))
            stack.callback(processes[entry.name].kill)
        client = stack.enter_context(SimClient(rig.sim.socket))
        limits = rig.arms["right"].limits
        speeds = limits.tcp_speed_m_s, limits.tcp_angular_speed_deg_s
        operator = stack.enter_context(ScriptedOperator(udp_port, client, *speeds))
        yield SimpleNamespace(config=rig, client=client, operator=operator, processes=processes)


@pytest.fixture
def listener():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        yield listener


def packets(listener):
    received = []
    with contextlib.suppress(BlockingIOError):
        while True:
            received.append(json.loads(listener.recv(2000)))
    return received


def test_hands_stream_smooth_poses_that_never_repeat(listener):
    with Hands(listener.getsockname()[1], realism=IDEAL) as hands:
        hands.move((0.1, 0.05, 0), 0.5, turn_deg=(0, 0, 90))
        sent = packets(listener)
        hands.press("Y")
        pressed = {packet["hand"] for packet in packets(listener) if packet["buttons"]["secondary"]}
        with hands.paused():
            packets(listener)
            hands.rest(0.1)
            assert not packets(listener)
    assert pressed == {"left"}
    assert len({tuple(packet["pos"]) for packet in sent}) == len(sent)
    right = [packet for packet in sent if packet["hand"] == "right"]
    positions = np.array([packet["pos"] for packet in right])
    assert positions[-1] - positions[0] == pytest.approx((-0.05, 0, -0.1), abs=1e-3)
    assert np.abs(np.diff(positions, axis=0)).max() < 0.012
    assert right[-1]["quat"] == pytest.approx((0, 0.5**0.5, 0, 0.5**0.5), abs=1e-3)


def test_a_stall_delivers_every_packet_in_order_with_its_stamp_and_a_whole_press(listener):
    with Hands(listener.getsockname()[1]) as hands:
        hands.stall(0.4)
        hands.rest(0.05)
        packets(listener)
        hands.press("B")
        right = [packet for packet in packets(listener) if packet["hand"] == "right"]
    assert hands.longest_gap_s >= 0.4
    assert [down for down, _ in itertools.groupby(packet["buttons"]["secondary"] for packet in right)] == [0, 1, 0]
    periods_s = np.diff([packet["stamp_ns"] for packet in right]) / 1e9
    assert periods_s.min() > 0 and np.median(periods_s) == pytest.approx(1 / 72, rel=0.2)


def test_an_operator_who_waits_in_vain_says_what_for(listener):
    operator = ScriptedOperator(listener.getsockname()[1], SimpleNamespace(observe=lambda: None))
    with pytest.raises(Refusal, match=r"waited 0\.1 s for rain"):
        operator.watch(bool, "rain", timeout_s=0.1)


def test_the_operator_picks_a_tomato_though_the_arm_sags_and_lags(ros_domain):
    with unrecorded_rig() as rig:
        rig.client.inject_arm(sag_rad=0.01)
        pick = rig.operator.pick()
        seen = rig.client.observe()
        assert pick.in_basket
        assert (seen.tomatoes_in_basket, seen.on_plant, seen.arms["right"].at_home) == (1, True, True)
        assert seen.tomato_m != pytest.approx(pick.tomato_m, abs=0.005)
        assert [entry for entry in rig.client.received() if entry.ignored] == []


@pytest.mark.slow
@pytest.mark.parametrize(("robot", "lag_s"), [("rm75", 0.15), ("cr5", 0.5)])
def test_the_operator_picks_at_first_run_speeds(ros_domain, tmp_path, robot, lag_s):
    config = tmp_path / "slow.yaml"
    limits = LimitSettings().model_dump(exclude_none=True)
    config.write_text(yaml.safe_dump({"arms": {"right": {"limits": limits}}, "sim": {"lag_s": lag_s}}))
    with unrecorded_rig(rig=robot, config=config) as rig:
        rig.operator.wait_until_ready()
        assert rig.operator.fetch_tomato()
