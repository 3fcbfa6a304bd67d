"""A recentred headset and a controller out of view, told apart from what only looks like them."""

import math
from dataclasses import replace

import numpy as np
import pytest

from hand_paths import packets, play, still, wander
from teleop_bench import Bench, headset
from xr_rm_sim.operator.tracking import turned
from xr_rm_teleop.control.geometry import from_rotation_vector
from xr_rm_teleop.input.keyboard.jog import Jog

EVENT_NS, PRESS_NS = 1_000_000_000, 1_500_000_000


def pressed_late(hand="right", stamped=True):
    stream = packets(still, 2, seed=len(hand), hand=hand, stamped=stamped)
    return [replace(packet, grip=hand == "right" and packet.arrived_ns > PRESS_NS) for packet in stream]


def moved(stream, yaw_deg=0.0, shift_m=(0, 0, 0), since_ns=EVENT_NS):
    turn = np.radians([0, yaw_deg, 0])

    def move(packet):
        position = from_rotation_vector(turn) @ packet.position + shift_m
        quaternion = turned(np.array(packet.quaternion), turn)
        return replace(packet, position=tuple(position.tolist()), quaternion=tuple(quaternion.tolist()))

    return [move(packet) if packet.arrived_ns > since_ns else packet for packet in stream]


def frozen(stream, start_ns, end_ns=math.inf):
    held = next(packet.position for packet in stream if packet.arrived_ns > start_ns)
    return [replace(packet, position=held) if start_ns < packet.arrived_ns <= end_ns else packet for packet in stream]


def after(stream):
    bench = Bench()
    play(stream, bench)
    return bench


@pytest.mark.parametrize("hands", [["right"], ["right", "left"]])
@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize("recentre", [{"yaw_deg": 90}, {"yaw_deg": -15}, {"shift_m": (0.4, 0, 0)}])
def test_after_a_recentre_nothing_moves_and_the_operator_is_told(hands, stamped, recentre):
    bench = after([packet for hand in hands for packet in moved(pressed_late(hand, stamped), **recentre)])
    assert not bench.arm.received
    assert bench.has_said("until forward is set again") and bench.has_said("not moving: the headset was recentred")


def test_setting_forward_ends_the_hold_and_the_arm_moves_the_way_the_operator_faces():
    def path(time_s):
        return np.clip(time_s - 3.2, 0, 0.5) * np.array([*headset(forward=0.1), 0, 0, 0])

    stream = [
        replace(
            packet,
            primary=1.2e9 < packet.arrived_ns < 1.3e9,
            axis=(0.0, float(1.5e9 < packet.arrived_ns < 2.7e9)),
            grip=packet.arrived_ns > 3e9,
        )
        for packet in packets(path, 4.5)
    ]
    bench = Bench()
    assert play(moved(stream, 90), bench).shift_m[-1] == pytest.approx(headset(forward=0.05), abs=1e-3)
    assert bench.has_said("not moving") and bench.has_said("forward is now") and not bench.has_said("homing")


def test_a_recentre_under_grip_stops_the_arm_however_small_the_jump():
    bench = Bench()
    assert np.abs(play(moved(packets(still, 2), 12), bench).shift_m).max() < 1e-3
    assert bench.has_said("recentred") and not bench.cycle.arbiter.clutch_engaged


def test_the_other_controller_shows_a_recentre_while_this_one_sleeps():
    right = [packet for packet in moved(pressed_late(), 90) if not 0.5e9 < packet.arrived_ns < 1.4e9]
    assert not after(right + moved(pressed_late("left"), 90)).arm.received


def test_the_keyboard_still_drives_after_a_recentre():
    bench, jog = after(moved(pressed_late(), 90)), Jog()
    bench.silence(1.5)
    start = bench.tcp.position
    for cycle in range(45):
        jog.press("w", cycle / 90)
        bench.step(jog.packet(cycle / 90, 1 / 90, (0, 0), grip=False))
    assert bench.tcp.position[0] - start[0] > 0.015


@pytest.mark.parametrize("event", ["slept", "came back into view", "the other stayed", "glitch"])
def test_what_is_not_a_recentre_leaves_grip_working(event):
    right = pressed_late()
    stream = {
        "slept": [each for each in moved(right, 90) if not 0.6e9 < each.arrived_ns <= EVENT_NS],
        "came back into view": moved(frozen(right, 0.7e9, EVENT_NS), shift_m=(0.4, 0, 0)),
        "the other stayed": moved(right, 30) + pressed_late("left"),
        "glitch": moved(moved(right, 90), -90, since_ns=EVENT_NS + 25_000_000),
    }[event]
    bench = after(stream)
    assert bench.cycle.arbiter.clutch_engaged and not bench.said


def test_a_resting_controller_that_repeats_its_pose_hides_no_recentre():
    left = pressed_late("left")
    rest = left[len(left) // 3]
    resting = [
        replace(each, position=rest.position, quaternion=rest.quaternion) if each.arrived_ns > rest.arrived_ns else each
        for each in left
    ]
    assert after(moved(pressed_late(), 30) + resting).has_said("recentred")


def test_a_script_may_put_its_hand_anywhere_with_grip_released():
    bench = Bench()
    bench.move(1, shift=(0.1, 0.2, 0.05))
    bench.hold(position=(1.0, 1.0, 0.0), quaternion=(0.0, 0.6, 0.0, 0.8))
    start = bench.hold(grip=True)[0].tcp_current.position
    bench.move(0.3, shift=headset(up=0.02))
    bench.hold(0.5)
    assert bench.tcp.position - start == pytest.approx([0, 0, 0.02], abs=1e-4)


def test_a_frozen_position_under_grip_is_lost_tracking_until_it_is_back_and_grip_is_pressed_again():
    stream = frozen(packets(wander(3), 4), 2e9, 3e9)
    released = ((2.5e9, 2.6e9), (3.5e9, 3.6e9))
    stream = [
        replace(each, grip=False) if any(a < each.arrived_ns < b for a, b in released) else each for each in stream
    ]
    bench = Bench()
    commands = play(stream, bench)
    held = commands.q[(commands.time_s > 2.25) & (commands.time_s < 3.6)]
    assert not np.ptp(held, axis=0).any()
    assert bench.has_said("position is frozen") and not bench.has_said("recentred")
    assert bench.cycle.arbiter.clutch_engaged


def test_a_script_that_curves_with_uneven_timing_may_then_turn_in_place():
    bench, random = Bench(), np.random.default_rng(0)
    bench.press("grip")
    for angle in np.cumsum(random.uniform(0.02, 0.06, 180)).tolist():
        bench.hold(position=(0.02 * math.sin(angle), 0.02 * (1 - math.cos(angle)), 0.005 * angle))
    start = bench.hold(0.5)[-1].tcp_command
    bench.move(1, turn=headset(up=0.3))
    bench.hold(0.5)
    assert start.distance_to(bench.tcp)[1] == pytest.approx(0.3, abs=1e-3) and not bench.said
