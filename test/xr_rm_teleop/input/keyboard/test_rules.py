"""The keyboard's rules, handed the time."""

import itertools
import math
import random
from dataclasses import replace

import pytest

from act_lifecycle.interfaces.recorder_status import RecorderState, RecorderStatus
from xr_rm_teleop.input.keyboard.jog import HOLD_S, MAX_LEAD_M, MOTION_KEYS
from xr_rm_teleop.input.keyboard.keys import OTHER, QUIT, KeyReader
from xr_rm_teleop.input.keyboard.operator import KeyboardOperator, RigView
from xr_rm_teleop.input.packet import encode_packet, parse_packet

STEP_S = 0.01
IDLE, RECORDING = RecorderStatus(RecorderState.IDLE), RecorderStatus(RecorderState.RECORDING, episode=0)


class Desk:
    def __init__(self, side="right", home=False, **rig):
        self.operator = KeyboardOperator(side, home=home)
        self.rig = RigView(**{"status": IDLE, "gripper": 1.0, "gripper_target": 1.0, **rig})
        self.now_s = 0.0
        self.run(0.1)

    def run(self, duration_s, key=None, repeat=False, **changes):
        """The driving hand's packets. The other's are left in `others`."""
        self.rig = replace(self.rig, **changes)
        pairs = []
        for step in range(round(duration_s / STEP_S)):
            self.now_s += STEP_S
            pressed = step == 0 or (repeat and step % 3 == 0)
            pairs.append(self.operator.step(key if pressed else None, self.rig, self.now_s))
        hands, self.others = zip(*pairs, strict=True)
        return hands


def presses(packets, button):
    return sum(down for down, _ in itertools.groupby(bool(getattr(packet, button)) for packet in packets))


@pytest.mark.parametrize(
    ("reads", "keys"),
    [
        ([b"W", b"www", b"\x1b[A", b"\x1bOD", b"\r"], ["w", "w", "w", "a", "enter"]),
        ([b"\x1b", b"", b"[", b"\x1b", b"w"], [OTHER, None, "[", OTHER, "w"]),
        ([b"\x1b[", b"D"], [OTHER, "a"]),
        ([b"\x1b[<2;5;5M\x1b[<2;5;5m", b"\x1b[<64;1;1M", b"\x1b[<0;1;1M"], ["right click", "]", OTHER]),
        ([b"\x1b[200~", b"w", b"\r", b"\x1b[201~", b"w"], [OTHER] * 4 + ["w"]),
        ([b"was\r", b"w"], [OTHER, OTHER]),
        ([b"w" * 500, "é".encode(), b"ww\x03w"], [OTHER, OTHER, QUIT]),
    ],
)
def test_only_what_was_typed_is_a_key(reads, keys):
    reader = KeyReader()
    assert [reader.read(data, index * STEP_S) for index, data in enumerate(reads)] == keys


def test_whatever_is_pressed_the_hand_moves_only_just_after_a_motion_key():
    rng, desk, pressed_s, moved = random.Random(7), Desk(status=RECORDING), -math.inf, 0
    keys = [*sorted(MOTION_KEYS), *"15[]bhxy", "space", "enter", OTHER]
    (before,) = desk.run(STEP_S)
    for _ in range(10_000):
        key = rng.choice(keys) if rng.random() < 0.1 else None
        (packet,) = desk.run(STEP_S, key)
        if key:
            pressed_s = desk.now_s if key in MOTION_KEYS else -math.inf
        assert parse_packet(encode_packet(packet)) == packet
        if before.grip and packet.grip and (before.position, before.quaternion) != (packet.position, packet.quaternion):
            moved += 1
            assert desk.now_s - pressed_s <= HOLD_S + 1e-6
            assert math.dist(before.position, packet.position) <= 0.2 * STEP_S + 1e-9
        before = packet
    assert moved > 1000


def test_the_hand_waits_for_a_slow_arm_and_a_new_direction_drops_the_lead():
    desk = Desk()
    ahead = desk.run(1, "w", repeat=True)[-1]
    assert ahead.position == pytest.approx((0, 0, -0.05), abs=0.001)
    assert desk.run(1, "w", repeat=True, lead=(MAX_LEAD_M, 0))[-1] == ahead
    assert [packet.grip for packet in desk.run(0.03, "s")] == [False, False, True]


def test_a_held_space_toggles_once():
    desk = Desk()
    assert presses(desk.run(0.5, "space") + desk.run(2, "space", repeat=True), "trigger") == 1


def test_brackets_push_the_stick_for_an_analog_gripper_and_toggle_any_other():
    packets = Desk(gripper_analog=True).run(0.5, "[")
    assert (packets[0].axis, packets[-1].axis, presses(packets, "trigger")) == ((-1, 0), (0, 0), 0)
    assert [presses(Desk().run(0.5, key, repeat=True), "trigger") for key in "[]"] == [1, 0]


def test_saving_holds_grip_until_the_gripper_is_still():
    desk = Desk(status=RECORDING, gripper=0.0)
    assert not presses(desk.run(1, "enter"), "secondary")
    assert "gripper open" in desk.operator.message
    packets = desk.run(0.05, "space") + desk.run(2, "enter", gripper_pending=True)
    packets += desk.run(0.5, gripper_pending=False, gripper=1.0)
    assert all(packet.grip and not packet.secondary for packet in packets)
    assert presses([packet for packet in desk.run(1) if not packet.grip], "secondary") == 1


def test_a_discard_needs_both_keys_and_holds_y_until_it_is_done():
    desk = Desk(status=RECORDING)
    for key in "yxwy":
        desk.run(1, key)
        assert not presses(desk.others, "secondary")
    desk.run(0.1, "x")
    desk.run(3, "y")
    assert all(other.secondary and other.hand == "left" for other in desk.others)
    desk.run(0.1, status=IDLE)
    assert not presses(desk.others, "secondary")


@pytest.mark.parametrize(("key", "reached", "starts"), [(None, True, 1), (None, False, 0), ("w", True, 0)])
def test_with_home_an_episode_starts_only_once_the_arm_is_there(key, reached, starts):
    desk = Desk(home=True)
    packets = desk.run(0.3, "b") + desk.run(2, key, homing=True, homing_count=1)
    assert [presses(packets, button) for button in ("primary", "secondary", "grip")] == [1, 0, bool(key)]
    assert presses(desk.run(1, homing=False, reached_home=reached), "secondary") == starts


@pytest.mark.parametrize(
    ("desk", "key"),
    [
        ({"status": RECORDING}, "h"),
        ({"status": RECORDING}, "b"),
        ({}, "enter"),
        ({"side": "left"}, "b"),
        ({"problem": "FAULT"}, "w"),
    ],
)
def test_a_key_that_would_do_harm_presses_nothing(desk, key):
    packets = Desk(**desk).run(1, key)
    assert not any(packet.grip or packet.primary or packet.secondary for packet in packets)


@pytest.mark.parametrize("key", [OTHER, "3", "space", "h", "w"])
@pytest.mark.parametrize(
    "rig",
    [{"homing": True, "problem": "teleop is silent"}, {"running": True}, {"running": True, "problem": "is silent"}],
)
def test_any_key_only_stops_a_run_or_a_homing_even_with_no_word_from_the_rig(rig, key):
    packets = Desk(**rig).run(1, key)
    assert [presses(packets, button) for button in ("grip", "trigger", "primary")] == [1, 0, 0]
    assert {packet.position for packet in packets} == {(0, 0, 0)}
