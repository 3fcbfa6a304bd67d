import math

from hypothesis import given
from hypothesis import strategies as st

from xr_rm_teleop.input.packet import encode_packet, parse_packet
from xr_rm_teleop.input.pico.rules import Controller, Reading
from xr_rm_teleop.input.pico.settings import BridgeSettings


def reading(x_m):
    return Reading([x_m, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0], 1.0, 0.0, False, False, [0.0, 0.0])


def test_a_hand_is_live_only_when_both_its_timestamp_and_its_pose_have_changed():
    controller = Controller("right", BridgeSettings())
    steps = [(1, 0.1), (2, 0.1), (3, 0.2), (3, 0.3), (4, 0.2), (5, math.nan), (6, 0.2), (2, 0.4)]
    live = [bool(controller.packet(stamp_ns, reading(x_m), 0)) for stamp_ns, x_m in steps]
    assert live == [False, False, True, False, False, False, False, True]  # the headset's clock may step back


@given(st.floats(), st.floats(), st.booleans(), st.booleans(), st.tuples(st.floats(), st.floats()))
def test_whatever_the_levers_and_axes_the_receiver_reads_what_the_bridge_meant(grip, trigger, primary, secondary, axis):
    controller = Controller("left", BridgeSettings())
    controller.packet(1, reading(0.0), 0)
    packet = controller.packet(2, Reading(reading(0.1).pose, grip, trigger, primary, secondary, axis), 0)
    assert parse_packet(encode_packet(packet)) == packet
