import math

from hypothesis import given
from hypothesis import strategies as st

from xr_rm_teleop.input.hand import Hand
from xr_rm_teleop.input.packet import encode_packet, parse_packet
from xr_rm_teleop.input.pico.rules import Controller, Headset, Reading
from xr_rm_teleop.input.pico.settings import BridgeSettings
from xr_rm_teleop.settings import LimitSettings


def reading(x_m):
    return Reading([x_m, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0], 1.0, 0.0, False, False, [0.0, 0.0])


def test_a_hand_is_live_only_when_both_its_timestamp_and_its_pose_have_changed():
    controller = Controller("right", BridgeSettings())
    steps = [(1, 0.1), (2, 0.1), (3, 0.2), (3, 0.3), (4, 0.2), (5, math.nan), (6, 0.2), (2, 0.4)]
    live = [bool(controller.packet(stamp_ns, reading(x_m), 0)) for stamp_ns, x_m in steps]
    assert live == [False, False, True, False, False, False, False, True]  # the headset's clock may step back


def right_hand_after(steps):
    """Teleop's view of the right controller, given its reading in each frame. None is a frame that is not sent."""
    headset, hand = Headset(BridgeSettings()), Hand(LimitSettings())
    for frame, right in enumerate(steps, start=1):
        now_ns = frame * 11_000_000
        for packet in headset.packets(now_ns, {"left": reading(frame / 1e4), "right": right}, now_ns) if right else ():
            if packet.hand == "right":
                hand.receive(packet, now_ns)
        hand.age(now_ns)
    return hand


def moving(count, **levers):
    return [reading(step / 1e4)._replace(**levers) for step in range(count)]


def test_a_controller_that_freezes_under_grip_does_not_drive_again_when_it_is_back():
    driving = moving(5, grip=0.0) + moving(5)
    assert right_hand_after(driving).grip.down
    assert not right_hand_after(driving + [driving[-1]] * 30 + moving(5)).grip.down


def test_the_trigger_pull_that_ticks_send_does_not_work_the_gripper():
    ticked = moving(5, trigger=0.0) + [None] * 30 + moving(5, trigger=1.0) + moving(5, trigger=0.0)
    assert right_hand_after(ticked).trigger.count == 0
    assert right_hand_after(ticked + moving(5, trigger=1.0)).trigger.count == 1


@given(st.floats(), st.floats(), st.booleans(), st.booleans(), st.tuples(st.floats(), st.floats()))
def test_whatever_the_levers_and_axes_the_receiver_reads_what_the_bridge_meant(grip, trigger, primary, secondary, axis):
    controller = Controller("left", BridgeSettings())
    controller.packet(1, reading(0.0), 0)
    packet = controller.packet(2, Reading(reading(0.1).pose, grip, trigger, primary, secondary, axis), 0)
    assert parse_packet(encode_packet(packet)) == packet
