"""Old and new senders, through the real receiver to DDS."""

import json
import socket
import subprocess
import sys

import pytest
from act_lifecycle_msgs.msg import XrController

from isolation import free_port, wait_for
from pico_service import BRIDGE, PicoService
from teleop_processes import RECEIVER, node_process
from xr_rm_teleop.input.packet import BadPacket
from xr_rm_teleop.input.senders import Senders

SENDER = (sys.executable, "-m", "xr_rm_teleop.sample_udp_sender")
OLD = {"grip": True, "trigger": 0.75, "pos": [0.5, 1.0, -0.25], "quat": [0.0, 0.6, 0.0, 0.8]}
AT_REST = (False, False, [0.0, 0.0])


@pytest.fixture
def receiver(tmp_path, peer):
    port = free_port()
    with node_process(tmp_path, "udp_controller_receiver", RECEIVER, {"port": port}) as process:
        process.port = port
        process.left, process.right = (peer.collect(XrController, f"/xr/{h}_controller", 99) for h in ("left", "right"))
        wait_for(lambda: f"listening on UDP 127.0.0.1:{port}" in process.log.read_text(), "the receiver")
        yield process


def extras(message):
    return message.primary, message.secondary, list(message.axis)


def test_the_message_has_its_fields_in_the_agreed_order():
    fields = list(XrController.get_fields_and_field_types())
    assert fields == ["header", "hand", "grip", "trigger", "primary", "secondary", "axis", "pose", "stamp_ns"]


def test_both_controllers_travel_from_the_sdk_to_their_topics(tmp_path, receiver):
    with PicoService() as pico:
        pico.left.update(primaryButton=True, axisX=0.25, axisY=-3.0, trigger=0.9)
        pico.right.update(secondaryButton=True, axisY=0.5, grip=0.9)
        parameters = {"port": receiver.port, "service_port": pico.port}
        with node_process(tmp_path, "xrobotoolkit_to_udp_bridge", BRIDGE, parameters):
            wait_for(lambda: receiver.left and receiver.right, "both topics")
    left, right = receiver.left[-1], receiver.right[-1]
    assert (left.hand, left.grip, left.trigger, *extras(left)) == ("left", False, 1, True, False, [0.25, -1])
    assert (right.hand, right.grip, right.trigger, *extras(right)) == ("right", True, 0, False, True, [0, 0.5])
    assert (left.pose.position.x, right.pose.position.x) == pytest.approx((-0.2, 0.2), abs=1e-4)
    assert left.stamp_ns > 0 and right.stamp_ns > 0


def test_optional_fields_never_cost_a_packet_its_grip_trigger_or_pose(receiver):
    cases = [
        ({}, AT_REST),
        ({"axis": [4, -4], "buttons": {"primary": True}}, (True, False, [1, -1])),
        ({"menu": True, "axis_click": True, "grip_value": 1, "buttons": {"menu": True, "axis_click": True}}, AT_REST),
        ({"axis": "up", "buttons": [True]}, AT_REST),
        ({"axis": [float("nan"), 1], "buttons": {"primary": "true", "secondary": 1}}, AT_REST),
        ({"axis": [1], "buttons": {"secondary": True}}, (False, True, [0, 0])),
    ]
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        for index, (extra, expected) in enumerate(cases):

            def published(index=index, extra=extra):
                udp.sendto(json.dumps(OLD | extra | {"pos": [index, 1, 2]}).encode(), ("127.0.0.1", receiver.port))
                return next((message for message in list(receiver.right) if message.pose.position.x == index), None)

            message = wait_for(published, extra)
            assert extras(message) == expected
            pose = message.pose
            assert (message.grip, message.trigger, pose.position.z, pose.orientation.y) == (True, 0.75, 2, 0.6)
    assert "dropped" not in receiver.log.read_text()


def test_the_sample_senders_old_packets_are_published_and_a_second_sender_is_not_mixed_in(receiver):
    command = [*SENDER, "--port", str(receiver.port)]
    with subprocess.Popen([*command, "--seconds", "60"]) as first:
        try:
            wait_for(lambda: receiver.right, "the sample sender's packets")
            subprocess.run([*command, "--seconds", "1", "--grip"], check=True, timeout=30)
        finally:
            first.kill()
    assert "is already sending the right hand" in receiver.log.read_text()
    assert all(extras(message) == AT_REST and not message.grip for message in list(receiver.right))
    assert not receiver.left


def test_a_hand_passes_to_another_sender_only_after_silence():
    senders, first, second = Senders(), ("127.0.0.1", 1), ("127.0.0.1", 2)
    senders.admit("right", first, 0)
    senders.admit("left", second, 0)
    with pytest.raises(BadPacket):
        senders.admit("right", second, Senders.HANDOVER_NS - 1)
    senders.admit("right", second, Senders.HANDOVER_NS)


@pytest.mark.parametrize("grips", [False, True])
def test_the_sample_sender_keeps_the_old_format_and_grips_only_when_asked(grips):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(1)
        options = ["--port", str(udp.getsockname()[1]), "--seconds", "0.71", *["--grip"] * grips]
        subprocess.run([*SENDER, *options], check=True, timeout=30)
        packets = [json.loads(udp.recv(9000)) for _ in range(43)]
    assert all(packet.keys() == OLD.keys() and packet["trigger"] == 0 for packet in packets)
    assert any(packet["grip"] for packet in packets) == grips
    assert not packets[0]["grip"] and not packets[-1]["grip"]
