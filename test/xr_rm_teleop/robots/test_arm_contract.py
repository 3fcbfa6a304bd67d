"""What the control cycle relies on in every arm driver. A new driver adds itself to `driven_arm`."""

import math
import time

import numpy as np
import pytest

from driven_arm import EMULATED, MOCKS, ready_arm
from isolation import wait_for
from xr_rm_teleop.control.geometry import Pose
from xr_rm_teleop.robots.devices import Command


@pytest.fixture(params=[*MOCKS, *EMULATED])
def rig(request):
    with ready_arm(request.param) as rig:
        yield rig


@pytest.fixture(params=["realman 3", "dobot"])
def linked(request):
    with ready_arm(request.param) as rig:
        yield rig


def turned(rig, degrees):
    first, *others = rig.settings.home_deg
    return [first + degrees, *others]


def test_feedback_is_in_radians_and_keeps_coming_on_the_monotonic_clock(rig):
    asked_ns = time.monotonic_ns()
    wait_for(lambda: rig.arm.read().received_ns > asked_ns, "newer feedback")
    assert rig.arm.read().received_ns <= time.monotonic_ns()
    assert rig.is_at(rig.settings.home_deg)


def test_the_arm_reaches_a_target_and_is_sent_none_that_is_not_finite(rig):
    home = np.radians(rig.settings.home_deg)
    tcp = rig.kinematics.forward(home)
    for bad in (math.nan, math.inf):
        assert not rig.arm.send(Command(home + bad, Pose(tcp.position + bad, tcp.rotation)))
    assert rig.is_at(rig.settings.home_deg)
    assert rig.send(turned(rig, 1.5))
    wait_for(lambda: rig.is_at(turned(rig, 1.5)), "the arm to arrive")
    if rig.controller:
        [sent] = rig.controller.received(rig.target_request)
        assert sent.joints_deg == pytest.approx(turned(rig, 1.5), abs=1.1e-3)


def test_a_stopped_arm_follows_the_next_target(rig):
    rig.arm.stop()
    if rig.controller:
        wait_for(rig.stops, "the stop")
    rig.wait_until_ready()
    assert rig.send(turned(rig, 1))
    wait_for(lambda: rig.is_at(turned(rig, 1)), "the arm to arrive")


def test_closing_stops_the_arm_and_nothing_is_sent_afterwards(rig):
    rig.arm.close()
    assert rig.arm.link_problem and not rig.send(turned(rig, 1))
    assert rig.is_at(rig.settings.home_deg)
    if rig.controller:
        assert len(rig.stops()) == 1 and not rig.controller.received(rig.target_request)


def test_a_stop_asked_for_while_the_link_is_down_is_sent_on_reconnecting(linked):
    linked.controller.disconnect()
    wait_for(lambda: not linked.send(linked.settings.home_deg), "a send to fail")
    linked.arm.stop()
    wait_for(linked.stops, "the stop")
    linked.wait_until_ready()


def test_an_error_is_reported_and_never_cleared_even_by_reconnecting(linked):
    linked.controller.inject(system_error=0x100D)
    wait_for(lambda: linked.arm.read().error, "the error")
    linked.controller.disconnect()
    wait_for(lambda: not linked.send(linked.settings.home_deg), "a send to fail")
    dropped_ns = time.monotonic_ns()
    linked.arm.stop()
    wait_for(lambda: linked.stops() and not linked.arm.link_problem, "reconnection")
    wait_for(lambda: linked.arm.read().received_ns > dropped_ns, "new feedback")
    assert linked.arm.read().error and not linked.controller.received(linked.clear_request)


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        ("realman 3", "Robotic_Arm.rm_robot_interface.RoboticArm.rm_set_arm_slow_stop"),
        ("dobot", "xr_rm_teleop.robots.cr5.link.DobotLink.ask"),
    ],
)
def test_an_unexpected_exception_is_shown_and_loses_neither_the_link_nor_the_stop(kind, call, monkeypatch):
    def fail(*_):
        raise KeyError("arm_model")

    with ready_arm(kind) as rig:
        with monkeypatch.context() as patch:
            patch.setattr(call, fail)
            rig.arm.stop()
            wait_for(lambda: "KeyError: 'arm_model'" in rig.arm.link_problem, "the problem")
            assert not rig.stops()
        wait_for(rig.stops, "the stop")
        rig.wait_until_ready()
        assert rig.send(turned(rig, 1))
