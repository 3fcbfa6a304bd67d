"""`act lifecycle` and `act param` beside real nodes in a namespace. test/integration has them on a whole rig."""

import subprocess

import pytest

from act_lifecycle.composition.component import Component
from act_tools.remote.param import parse_value
from commands import ACT
from probe_node import ProbeNode


def act(*words, status=0):
    done = subprocess.run([*ACT, *words, "--namespace", "rig_a"], capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def probe(peer):
    ours, other = (
        Component(ProbeNode("probe", {}, context=peer.context, namespace=namespace)) for namespace in ("rig_a", "rig_b")
    )
    yield ours.node
    assert other.node.state_label == "unconfigured"
    ours.close()
    other.close()


def test_transitions_succeed_fail_and_are_refused_with_the_cause(probe):
    assert act("lifecycle", "get") == "/rig_a/probe: unconfigured [1]\n"
    refused = act("lifecycle", "set", "probe", "activate", status=2)
    assert "probe is unconfigured and cannot activate; it can take configure, shutdown" in refused
    assert "invalid choice: '3'" in act("lifecycle", "set", "probe", "3", status=2)
    assert act("lifecycle", "set", "/rig_a/probe", "configure") == "Transitioning successful\n"
    act("param", "set", "probe", "refuse", "activate")
    failed = act("lifecycle", "set", "/probe", "activate", status=1)
    assert failed == "Transitioning failed: activate was told to refuse\n"
    assert act("lifecycle", "get", "probe") == "inactive [2]\n"


def test_parameters_keep_text_and_give_the_nodes_reason(probe):
    assert act("param", "set", "probe", "label", "007") == "label: 007\n"
    assert probe.get_parameter("label").value == "007"
    assert "it should be a valid number" in act("param", "set", "probe", "activate_s", "soon", status=2)
    assert "did you mean label?" in act("param", "get", "probe", "labl", status=2)
    assert {"label: 007", "activate_s: 0.0"} <= set(act("param", "get", "probe").splitlines())


@pytest.mark.slow
def test_a_missing_node_or_rig_is_named(probe):
    assert "no lifecycle node is named '/rig_b/probe'" in act("lifecycle", "get", "/rig_b/probe", status=2)
    assert "no recorder answers in ROS domain" in act("record", "start", status=2)


@pytest.mark.parametrize(
    ("typed", "current", "sent"),
    [
        ("007", "", "007"),
        ("no", "text", "no"),
        ("[1]", "text", "[1]"),
        ("“摘番茄”", "", "摘番茄"),
        ("0123", None, "0123"),
        ("30", 60, 30),
        ("2.5", 1.0, 2.5),
        ("1:30", 60.0, "1:30"),
        ("false", True, False),
        ("null", 1, "null"),
        ("9" * 30, 1, "9" * 30),
        ("[1, 2]", None, [1, 2]),
        ("[1, 2.5]", [0.0, 0.0], ["1", "2.5"]),
        ("[cam_high, 007]", ["a"], ["cam_high", "007"]),
        ("[[1]]", [1], "[[1]]"),
        ("[a", ["a"], "[a"),
    ],
)
def test_a_typed_value_is_never_changed_into_another(typed, current, sent):
    value = parse_value(typed, current)
    assert (value, type(value)) == (sent, type(sent))
