import pytest
from std_srvs.srv import Trigger

from act_lifecycle.composition.component import Component
from isolation import wait_for
from probe_node import ProbeNode

PATHS = {
    "unconfigured": [],
    "inactive": ["configure"],
    "active": ["configure", "activate"],
    "finalized": ["configure", "activate", "shutdown"],
}
VALID = {
    "unconfigured": {1, 5, "configure", "shutdown"},
    "inactive": {2, 3, 6, "cleanup", "activate", "shutdown"},
    "active": {4, 7, "deactivate", "shutdown"},
    "finalized": set(),
}
REQUESTS = [*range(10), 10, 11, 12, 30, 31, 60, 97, 98, 99, 255]
REQUESTS += ["configure", "cleanup", "activate", "deactivate", "shutdown", "transition_success", "", "nonsense"]


@pytest.fixture
def probe(peer):
    component = Component(ProbeNode("probe", {}, context=peer.context))
    yield component.node
    component.close()
    assert component.node.held == []


@pytest.mark.parametrize("state", PATHS)
def test_no_invalid_request_kills_wedges_or_moves_a_node(peer, probe, state):
    for step in PATHS[state]:
        assert peer.transition("probe", step)
    for request in REQUESTS:
        if request not in VALID[state]:
            assert not peer.transition("probe", request), request
            assert probe.state_label == probe._state_machine.current_state[1] == state
    assert state == "finalized" or peer.transition("probe", max(id_ for id_ in VALID[state] if isinstance(id_, int)))
    assert probe.held == []


@pytest.mark.parametrize(("how", "cause"), [("refuse", "was told to refuse"), ("crash", "KeyError")])
@pytest.mark.parametrize(("step", "state"), [("configure", "unconfigured"), ("activate", "inactive")])
def test_a_failed_transition_logs_its_cause_and_changes_nothing(peer, probe, capfd, how, cause, step, state):
    assert peer.set_parameter("probe", how, step).successful
    for earlier in PATHS[state]:
        assert peer.transition("probe", earlier)
    held = list(probe.held)
    assert not peer.transition("probe", step)
    assert probe.held == held
    wait_for(lambda: cause in peer.health["probe"].fault and peer.state("probe") == state, "the fault")
    assert cause in capfd.readouterr().err

    assert peer.set_parameter("probe", how, "").successful
    assert peer.transition("probe", step)
    assert probe.fault == ""


def test_parameters_change_only_when_the_change_can_take_effect(peer, probe):
    assert peer.set_parameter("probe", "topic", "/other").successful
    assert peer.transition("probe", "configure")
    assert "clean it up first" in peer.set_parameter("probe", "topic", "/third").reason
    assert "activate_s: got 'soon'" in peer.set_parameter("probe", "activate_s", "soon").reason
    assert "use_sim_time must be false" in peer.set_parameter("probe", "use_sim_time", True).reason
    assert peer.set_parameter("probe", "activate_s", 0).successful
    assert peer.set_parameter("probe", "label", "second").successful
    assert peer.transition("probe", "activate")
    assert probe.held == ["configure first", "activate second"]
    assert "deactivate it first" in peer.set_parameter("probe", "label", "third").reason


def test_an_exception_in_a_callback_is_a_fault_and_the_node_still_answers(peer, probe):
    assert peer.transition("probe", "configure") and peer.transition("probe", "activate")
    peer.call(Trigger, "/probe/raise", Trigger.Request())
    wait_for(lambda: peer.health["probe"].fault == "RuntimeError: a callback broke", "the fault")
    assert probe.state_label == "active"
    assert peer.transition("probe", "deactivate")
    assert probe.fault
