import os
import subprocess
from contextlib import ExitStack

import pytest
from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle import dds, ros_build
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.discovery import discover_arms
from act_lifecycle.namespace import NAMESPACE_VARIABLE, choose_namespace, launch_namespace, parse_namespace
from commands import ACT
from isolation import wait_for
from ros_peer import RosPeer
from xr_rm_bringup.processes.domain import claim_domain


@pytest.fixture
def start(ros_domain, monkeypatch):
    """Claims namespaces, as the launchers of rigs do."""
    monkeypatch.setenv(NAMESPACE_VARIABLE, "")
    with ExitStack() as claims:
        yield lambda *names: [claims.enter_context(claim_domain(str(ros_domain), namespace=name)) for name in names]


@pytest.mark.parametrize(("text", "namespace"), [("rig_a", "/rig_a"), ("/lab/Rig2/", "/lab/Rig2"), ("/", "")])
def test_a_name_is_read_with_or_without_slashes(text, namespace):
    assert parse_namespace(text) == namespace


@pytest.mark.parametrize(
    "text", ["", "//", "2a", "rig-a", "rig a", "a//b", "a__b", "_a", "~a", "番茄", "a\n", "a" * 64]
)
def test_a_bad_name_is_refused(text):
    with pytest.raises(Refusal, match="such as rig_a"):
        parse_namespace(text)


@pytest.mark.parametrize(
    ("argument", "pushed", "variable", "namespace"),
    [
        ("", "", "", ""),
        ("", "", "rig_b", "/rig_b"),
        ("rig_a", "", "rig_b", "/rig_a"),
        ("/", "", "rig_b", ""),
        ("", "/lab", "rig_b", "/lab"),
        ("rig_a", "/lab", "", "/lab/rig_a"),
        ("/rig_a", "/lab", "", "/rig_a"),
        ("rig_a", "/lab/rig_a", "", "/lab/rig_a"),
    ],
)
def test_a_launch_joins_its_argument_to_the_pushed_namespace(monkeypatch, argument, pushed, variable, namespace):
    monkeypatch.setenv(NAMESPACE_VARIABLE, variable)
    assert launch_namespace(argument, pushed) == namespace


def test_a_command_keeps_to_the_rig_that_ran_alone(start, ros_domain):
    assert choose_namespace(ros_domain) == ""
    start("/rig_a")
    assert choose_namespace(ros_domain) == "/rig_a"
    start("/rig_b")
    assert choose_namespace(ros_domain) == "/rig_a"


def test_a_named_rig_that_is_absent_is_never_replaced_by_another(start, ros_domain, monkeypatch):
    start("/rig_a")
    monkeypatch.setenv(NAMESPACE_VARIABLE, "rig_b")
    assert choose_namespace(ros_domain) == "/rig_b"
    assert "namespace /rig_b; start one with `act up`, or choose another rig with --namespace rig_a" in dds.unanswered(
        "rig"
    )


@pytest.mark.parametrize("command", ["status", "arm enable", "label", "policy"])
def test_with_several_rigs_a_command_lists_them(start, command):
    start("", "/rig_a")
    refused = subprocess.run([*ACT, *command.split()], capture_output=True, text=True, timeout=60)
    [line] = refused.stderr.splitlines()
    assert refused.returncode == 2
    assert "choose one with --namespace / or --namespace rig_a" in line


@pytest.mark.parametrize(
    ("command", "variable", "source"),
    [("up --mock --namespace rig-a", "", "--namespace"), ("status", "rig-a", NAMESPACE_VARIABLE)],
)
def test_a_bad_name_gets_one_line_that_says_where_it_is(ros_domain, command, variable, source):
    environment = os.environ | {NAMESPACE_VARIABLE: variable}
    refused = subprocess.run([*ACT, *command.split()], capture_output=True, text=True, timeout=60, env=environment)
    [line] = refused.stderr.splitlines()
    assert (refused.returncode, line.startswith(f"act: {source} is 'rig-a'")) == (2, True)


def test_a_namespace_has_one_rig(start):
    start("", "/rig_a", "/rig_a/inner", "/" + "a" * 63)
    with pytest.raises(Refusal, match=r"already running in ROS domain \d+, namespace /rig_a;"):
        start("/rig_a")


def test_a_namespace_does_not_let_the_other_build_of_ros_in(start, monkeypatch):
    start("/rig_a")
    other = "installed" if ros_build.ros_build() == "pypi" else "pypi"
    monkeypatch.setattr(ros_build, "ros_build", lambda: other)
    with pytest.raises(Refusal, match="cannot share a domain"):
        start("/rig_b")
    with pytest.raises(Refusal, match="cannot work together"):
        dds.prepare_to_join("rmw_fastrtps_cpp")


def test_a_node_finds_only_the_arms_of_its_own_rig(start, ros_domain):
    arms = {"": "left_rm75", "/rig": "right_rm75", "/rig/inner": "right_cr5", "/rig_a": "left_cr5"}
    topics = {f"{namespace}/xr_rm/{arm}/act_control_sample" for namespace, arm in arms.items()}
    start(*arms)
    for namespace, arm in arms.items():
        with RosPeer(ros_domain, namespace) as peer:
            for topic in topics:
                peer.node.create_publisher(ActControlSample, topic, 1)
            wait_for(lambda: all(map(peer.node.count_publishers, topics)), "the publishers")
            assert [found.arm for found in discover_arms(peer.node)] == [arm]
