import contextlib
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xr_rm_teleop.input.packet import BadPacket, Packet, encode_packet, parse_packet
from xr_rm_teleop.input.rate_limiter import PacketRateLimiter

OLD = {"grip": True, "trigger": 1, "pos": [0, 1, 0.5], "quat": [0, 0, 0, 1]}
PARSED = Packet(grip=True, trigger=1.0, position=(0.0, 1.0, 0.5))


def encoded(**changes):
    return json.dumps(OLD | changes).encode()


def test_buttons_are_flattened_and_axes_clamped():
    packet = parse_packet(encoded(hand="left", axis=[0.25, -4], buttons={"secondary": True}, trigger=1.02))
    assert (packet.hand, packet.axis, packet.trigger) == ("left", (0.25, -1.0), 1.0)
    assert (packet.primary, packet.secondary) == (False, True)


@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"menu": True, "axis_click": True, "buttons": {"menu": True}},
        {"axis": "up", "buttons": [True]},
        {"axis": [math.nan, 1], "buttons": {"primary": "false", "secondary": 1}},
        {"axis": [1], "buttons": None},
    ],
)
def test_missing_unknown_and_malformed_optional_fields_leave_the_rest_standing(extra):
    assert parse_packet(encoded(**extra)) == PARSED


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (encoded(quat=[0, 0, 0, 0]), "not of length 1"),
        (encoded(pos=[math.nan, 0, 0]), "pos is .nan"),
        (encoded(pos=[1e300, 0, 0]), "pos is"),
        (encoded(pos=[10**400, 0, 0]), "pos is .inf"),
        (encoded(pos=[0, 0]), "3 finite numbers"),
        (encoded(trigger=math.inf), "trigger is inf"),
        (encoded(grip="false"), "without quotes"),
        (encoded(hand=["left"]), "hand is"),
        (b'{"grip": true}', "trigger is missing"),
        (encoded()[:-5], "JSON"),
        (b"", "JSON"),
        (b"[" * 8000, "JSON"),
        (b"\xff" * 60_000, "60000 bytes, limit 8192"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_packet_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadPacket, match=cause):
        parse_packet(data)


JSON = st.recursive(st.none() | st.booleans() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=5)


@given(st.dictionaries(st.sampled_from([*OLD, "hand", "axis", "buttons"]), JSON, max_size=2))
def test_any_json_is_refused_or_gives_finite_floats(changes):
    with contextlib.suppress(BadPacket):
        packet = parse_packet(encoded(**changes))
        for value in (packet.trigger, *packet.axis, *packet.position, *packet.quaternion):
            assert type(value) is float and math.isfinite(value)


def test_a_flood_is_thinned_but_keeps_every_click_and_its_last_pose():
    rate_limiter, passed = PacketRateLimiter(), []
    for index in range(10_000):
        passed += rate_limiter.due(Packet(primary=index == 777, position=(index, 0, 0)), index * 100_000)
    passed += rate_limiter.due(None, 2 * 10**9)
    assert len(passed) < 510
    assert sum(packet.primary for packet in passed) == 1
    assert passed[-1].position[0] == 9999


@pytest.mark.parametrize(
    ("text", "stamp_ns"),
    [("1799178612123456789", 1799178612123456789), ("-5", -5), ("1.5e9", 1_500_000_000)]
    + [(garbage, 0) for garbage in ('"12"', "true", "null", "NaN", "[1]", "1e400", str(2**63), "9" * 5000)],
    ids=lambda value: str(value)[:20],
)
def test_a_stamp_is_read_exactly_and_a_malformed_one_is_left_out(text, stamp_ns):
    data = f'{{"grip": true, "trigger": 0, "pos": [0, 1, 0], "quat": [0, 0, 0, 1], "stamp_ns": {text}}}'
    packet = parse_packet(data.encode())
    assert packet.grip and packet.stamp_ns == stamp_ns
    assert parse_packet(encode_packet(packet)) == packet
