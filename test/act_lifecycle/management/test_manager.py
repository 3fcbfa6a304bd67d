"""The manager and a container as real processes."""

import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from std_srvs.srv import Trigger

import probe_node
from isolation import wait_for


@pytest.fixture
def start(ros_domain, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(probe_node.__file__).parent), prepend=":")
    children = []

    def start(module, *arguments):
        command = [sys.executable, "-m", f"act_lifecycle.{module}", *arguments]
        children.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        print(child.communicate()[0])


def start_both(start, activate_s=0.0):
    nodes = [f"{name}=probe_node:ProbeNode" for name in ("first", "second")]
    container = start("container", *nodes, "--ros-args", "-p", f"first:activate_s:={activate_s}")
    return container, start(
        "management.manager", "--ros-args", "-p", "stages:=[first, second]", "-p", "heartbeat_timeout_s:=1"
    )


def test_nodes_go_up_in_order_through_a_slow_transition_and_come_down_in_reverse(start, peer):
    container, manager = start_both(start, activate_s=2.5)
    peer.wait_for_state("second", "active")
    order = [(health.node, health.state) for _, health in peer.changes]
    before_first_is_up = order[: order.index(("first", "active"))]
    assert {state for node, state in before_first_is_up if node == "second"} <= {"unconfigured"}

    manager.send_signal(signal.SIGINT)
    assert manager.wait(20) == 0
    assert container.wait(20) == 0
    assert "UNAVAILABLE" not in manager.stdout.read()
    undone = re.findall(r"(\w+) undid (\w+)", container.stdout.read())
    assert undone == [("second", "activate"), ("second", "configure"), ("first", "activate"), ("first", "configure")]


def test_a_faulted_node_is_deactivated_and_restored_and_its_neighbour_is_untouched(start, peer):
    _, manager = start_both(start)
    peer.wait_for_state("second", "active")
    peer.call(Trigger, "/second/raise", Trigger.Request())
    wait_for(lambda: peer.health["second"].transition_count == 4, "a deactivate and an activate")
    assert (peer.state("second"), peer.health["second"].fault) == ("active", "")
    assert peer.health["first"].transition_count == 2

    manager.terminate()
    assert manager.wait(20) == 0
    assert "RECORDING UNAVAILABLE: second: RuntimeError: a callback broke" in manager.stdout.read()
    assert peer.transition("second", "deactivate"), "SIGTERM must leave the nodes as they are"


def test_a_persons_deactivate_outlasts_both_the_container_and_the_manager(start, peer, tmp_path):
    def start_them():
        options = ("-p", "stages:=[first, second]", "-p", f"choices_file:={tmp_path / 'choices.json'}")
        nodes = [f"{name}=probe_node:ProbeNode" for name in ("first", "second")]
        return start("container", *nodes), start("management.manager", "--ros-args", *options)

    processes = start_them()
    peer.wait_for_state("second", "active")
    assert peer.transition("second", "deactivate")
    wait_for((tmp_path / "choices.json").exists, "the manager to note it")
    for process in processes:
        process.kill()
    start_them()
    wait_for(lambda: (peer.state("second"), peer.health["second"].transition_count) == ("inactive", 1), "its configure")
    time.sleep(0.5)  # a manager activates within one heartbeat
    assert peer.state("second") == "inactive"
