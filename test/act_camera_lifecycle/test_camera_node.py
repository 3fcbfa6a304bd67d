"""The camera node on the real RealSense pipeline."""

import threading
import time

import pytest
from rclpy.parameter import Parameter

from act_camera_lifecycle import node, startup
from act_camera_lifecycle.node import CameraNode
from act_lifecycle.composition.component import Component
from isolation import wait_for
from software_realsense import SoftwareBus, rs


@pytest.fixture
def bus(monkeypatch):
    bus = SoftwareBus()
    monkeypatch.setattr(rs, "context", lambda _settings: bus.context)
    yield bus
    bus.close()


@pytest.fixture
def feed(bus, peer):
    shared = {}
    values = {"serial": "234222303366", "model": "D455", "warm_up_s": 1}
    overrides = [Parameter(name, value=value) for name, value in values.items()]
    component = Component(CameraNode("cam_high", shared, context=peer.context, parameter_overrides=overrides))
    yield shared["cam_high"]
    component.close()


def test_configure_fails_until_the_camera_is_plugged_in(bus, peer, feed):
    assert not peer.transition("cam_high", "configure")
    wait_for(lambda: "cam_high: no RealSense has serial 234222303366" in peer.health["cam_high"].fault, "the cause")
    bus.plug("Intel RealSense D455", "234222303366")
    assert peer.transition("cam_high", "configure")
    assert feed.problem.reason == "camera_inactive"


def test_an_active_camera_is_warm_and_a_silent_one_latches_a_fault(bus, peer, feed, monkeypatch):
    device = bus.plug("Intel RealSense D455", "234222303366")
    assert peer.transition("cam_high", "configure")
    device.start()
    assert peer.transition("cam_high", "activate")
    assert feed.problem is None
    frame = feed.frames.newest_not_after(time.monotonic_ns())
    assert frame.received_count >= 27
    assert frame.image[0, 0, 0] == frame.number % 256

    device.stop()
    wait_for(lambda: "cam_high: no frame for 0.5 s" in peer.health["cam_high"].fault, "the fault")
    assert (peer.state("cam_high"), feed.problem.reason) == ("active", "camera_silent")
    assert peer.transition("cam_high", "deactivate")
    assert "cam_high" not in [thread.name for thread in threading.enumerate()]
    monkeypatch.setattr(node, "FIRST_FRAME_S", 0.1)
    monkeypatch.setattr(startup, "_LEAVES_BUS_S", 0.3)
    assert not peer.transition("cam_high", "activate")
    wait_for(lambda: "even after a restart and a reset" in peer.health["cam_high"].fault, "the cause")


@pytest.mark.slow
def test_a_hung_camera_is_reset_and_then_stays_active_at_half_its_rate(bus, peer, feed, monkeypatch):
    monkeypatch.setattr(node, "FIRST_FRAME_S", 1.0)
    monkeypatch.setattr(startup, "_LEAVES_BUS_S", 0)  # so that the first start finds it still away
    starts, start = [], rs.pipeline.start
    monkeypatch.setattr(rs.pipeline, "start", lambda *arguments: starts.append(1) or start(*arguments))
    device = bus.plug("Intel RealSense D455", "234222303366", rates=(30, 60))
    device.hung = True
    device.start()
    assert peer.transition("cam_high", "configure")
    assert not starts
    assert peer.transition("cam_high", "activate")
    assert (len(starts), device.resets, feed.info.fps) == (3, 1, 60)

    def received():
        return feed.frames.newest_not_after(time.monotonic_ns()).received_count

    device.fps, before = 30, received()
    wait_for(lambda: received() > before + 60, "two seconds in dim light")
    assert feed.problem is None
