import math

import numpy as np
import pytest

from teleop_bench import Bench, headset
from xr_rm_teleop.control.geometry import from_rotation_vector, to_quaternion


def pointing(left_deg, up_deg=0.0):
    turn = from_rotation_vector(headset(up=math.radians(left_deg)))
    return to_quaternion(turn @ from_rotation_vector(headset(left=-math.radians(up_deg))))


def tool_shift(bench, hand_shift):
    bench.press("grip")
    start = bench.tcp.position
    bench.move(0.5, hand_shift)
    bench.hold(0.5)
    return bench.tcp.position - start


@pytest.mark.parametrize("left_deg", [90, -135])
def test_after_the_gesture_forward_is_where_the_controller_pointed(left_deg):
    bench = Bench()
    bench.hold(0.1, quaternion=pointing(left_deg, up_deg=20))
    bench.hold(1.1, axis=(0.0, 1.0))
    assert bench.has_said("forward is now") and not bench.arm.received
    ahead = headset(forward=math.cos(math.radians(left_deg)), left=math.sin(math.radians(left_deg)))
    assert tool_shift(bench, 0.05 * ahead) == pytest.approx([0.05, 0, 0], abs=1e-3)


@pytest.mark.parametrize("slip", ["too brief", "pointing up", "with Grip", "held from the start", "across a gap"])
def test_what_is_not_the_gesture_leaves_forward_alone(slip):
    bench = Bench()
    bench.hold(
        0.1,
        quaternion=pointing(90, up_deg=80 * (slip == "pointing up")),
        axis=(0.0, float(slip == "held from the start")),
    )
    bench.hold(0.7, axis=(0.0, 1.0), grip=slip == "with Grip")
    bench.silence(0.3 * (slip == "across a gap"))
    bench.hold(0.7 * (slip != "too brief"))
    bench.hold(0.5, axis=(0.0, 0.0), grip=False)
    assert np.allclose(tool_shift(bench, headset(forward=0.05)), [0.05, 0, 0], atol=1e-3)
