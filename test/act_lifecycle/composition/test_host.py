"""Loading and unloading real nodes, without the services. test/launch_tests/test_components.py adds `ros2`."""

import contextlib
import re

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.node import Node

from act_lifecycle.composition.host import ComponentHost
from act_lifecycle.errors import Refusal
from isolation import wait_for

PROBE = ("probe_node", "probe_node::ProbeNode")
RECORDER = ("act_recorder_lifecycle", "RecorderNode")
CAMERA = ("act_camera_lifecycle", "CameraNode")


@pytest.fixture
def running(peer, tmp_path):
    @contextlib.contextmanager
    def running(components=("first=probe_node:ProbeNode", "second=probe_node:ProbeNode")):
        node = Node("container", context=peer.context)
        host = ComponentHost(node, components, tmp_path)
        host.start()
        try:
            yield host
        finally:
            host.close()
            node.destroy_node()

    return running


def in_graph(peer, name):
    services = [service for service, _ in peer.node.get_service_names_and_types()]
    return name in peer.node.get_node_names() or f"/{name}/get_available_states" in services


def activate(peer, name):
    peer.wait_for_state(name, "unconfigured")
    assert peer.transition(name, "configure")
    assert peer.transition(name, "activate")
    peer.wait_for_state(name, "active")


def test_an_unloaded_node_releases_everything_and_comes_back_with_its_parameters(running, peer, capsys):
    with running() as host:
        assert peer.set_parameter("first", "label", "changed").successful
        activate(peer, "first")
        host.unload(1)
        assert re.findall(r"first undid (\w+)", capsys.readouterr().out) == ["activate", "configure"]
        assert host.full_names() == {2: "/second"}
        peer.wait_for_state("first", "unloaded")
        # The manager would keep a node that it saw go inactive in that state.
        states = [health.state for _, health in peer.changes if health.node == "first"]
        assert set(states[states.index("active") :]) == {"active", "unloaded"}
        wait_for(lambda: not in_graph(peer, "first"), "the node to leave the graph")

        assert host.load(*PROBE, "", {}) == (1, "/first")
        activate(peer, "first")
        assert peer.details("first")["held"] == "configure changed,activate changed"


def test_an_unload_ends_a_slow_transition(running, peer):
    with running() as host:
        assert peer.set_parameter("first", "activate_s", 600.0).successful
        assert peer.transition("first", "configure")
        client = peer.node.create_client(ChangeState, "/first/change_state")
        assert client.wait_for_service(20)
        client.call_async(ChangeState.Request(transition=Transition(label="activate")))
        peer.wait_for_state("first", "activating")
        host.unload(1)
        assert host.full_names() == {2: "/second"}


def test_choices_outlast_a_respawn_and_an_empty_container_stays(running, peer):
    with running() as host:
        host.unload(1)
        host.unload(2)
        assert not host.finished
        assert host.load(*PROBE, "third", {"label": "given"}) == (3, "/third")
    peer.health.clear()
    with running() as host:
        assert host.full_names() == {3: "/third"}
        peer.wait_for_state("second", "unloaded")
        assert peer.details("second")["load_with"].endswith("/container probe_node probe_node::ProbeNode -n second")
        activate(peer, "third")
        assert "given" in peer.details("third")["held"]

        host.unload(3)
        host.load(*PROBE, "third", {})
        activate(peer, "third")
        assert "given" not in peer.details("third")["held"], "an added node is forgotten with its parameters"
        assert peer.transition("third", "shutdown")
        assert host.finished


def test_a_wrong_parameter_leaves_no_node_and_is_not_remembered(running, peer):
    # The recorder reads its settings in its constructor, and the probe only later.
    with running(["probe=probe_node:ProbeNode", "recorder=act_recorder_lifecycle.node:RecorderNode"]) as host:
        for unique_id, name, plugin, key in ((1, "probe", PROBE, "labl"), (2, "recorder", RECORDER, "task_nam")):
            host.unload(unique_id)
            with pytest.raises(Refusal, match=f"{key}: unknown key; did you mean"):
                host.load(*plugin, name, {key: "text"})
            wait_for(lambda name=name: not in_graph(peer, name), "the node to leave the graph")
            with pytest.raises(Refusal, match=f"no loaded node has the id {unique_id}"):
                host.unload(unique_id)
            assert host.load(*plugin, name, {}) == (unique_id, f"/{name}")
        with pytest.raises(Refusal, match="label is one value"):
            host.load(*PROBE, "other", {"label.inner": 1})
        with pytest.raises(Refusal, match="use_sim_time must be false"):
            host.load(*PROBE, "other", {"use_sim_time": True})
        activate(peer, "probe")


def test_a_load_cannot_name_code_through_a_cameras_driver(running):
    with running(["high=act_camera_lifecycle.node:CameraNode"]) as host:
        camera = {"serial": "1", "model": "D455"}
        with pytest.raises(Refusal, match="a load request cannot name code"):
            host.load(*CAMERA, "side", {"driver": "my_cameras:Camera", **camera})
        assert host.load(*CAMERA, "side", {"driver": "realsense", **camera}) == (2, "/side")
